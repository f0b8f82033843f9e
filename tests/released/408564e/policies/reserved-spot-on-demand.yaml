# Fill the 20 nodes that are paid for, then use spot, then on-demand.
apiVersion: v1
kind: ConfigMap
metadata:
  name: cluster-autoscaler-priority-expander
  namespace: kube-system
data:
  priorities: |  # for the built-in expander, should it ever have to stand in
    50:
      - -spot-
    30:
      - -reserved-  # it has no upTo, so it would fill these groups to their maximum
    10:
      - .*
  policy: |
    version: 1
    classes:
      reserved: {name: ["-reserved-"]}
      spot:
        - {capacityType: spot}
        - {name: ["-spot-"]}
      on-demand: {except: [reserved, spot]}
    tiers:
      - {use: reserved, upTo: 20}
      - spot
      - on-demand
    failover: auto
