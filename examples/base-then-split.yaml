# Three on-demand nodes as a base. Above them, four spot nodes for each on-demand one.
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
      - {use: on-demand, upTo: 3}
      - {split: {spot: 80, on-demand: 20}}
    failover: auto
