# Spot first, in another zone if one fails, and on-demand when spot fails there too.
# The name backs up capacityType, since an empty group's template may lack the spot label.
apiVersion: v1
kind: ConfigMap
metadata:
  name: cluster-autoscaler-priority-expander
  namespace: kube-system
data:
  priorities: |  # for the built-in expander, should it ever have to stand in
    50:
      - -spot-
    10:
      - .*
  policy: |
    version: 1
    classes:
      spot:
        - {capacityType: spot}
        - {name: ["-spot-"]}
      on-demand: {except: [spot]}
    tiers: [spot, on-demand]
    failover: auto
    tieBreakers: [least-waste]
