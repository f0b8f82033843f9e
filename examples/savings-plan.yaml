# A savings plan covers 64 CPUs of on-demand nodes, of any size. Use those first, then spot, then more on-demand.
apiVersion: v1
kind: ConfigMap
metadata:
  name: cluster-autoscaler-priority-expander
  namespace: kube-system
data:
  # For the built-in expander, which knows no limits.
  priorities: |
    50:
      - spot
    10:
      - .*
  policy: |
    version: 1
    classes:
      spot:
        - {capacityType: spot}
        - {name: spot}  # an empty group's template may lack the label
      on-demand: {except: [spot]}
    tiers:
      - {use: on-demand, upTo: {cpu: 64}}
      - spot
      - on-demand
    failover: auto
