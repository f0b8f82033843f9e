# The m4 and c4 groups keep their nodes, but grow only for a pod that no current group can take.
# To leave such a pod Pending instead, write `tiers: [current]` and `never: [old]` (autoscaler 1.32 or newer).
# For a guarantee, which also keeps new pods off their remaining nodes, taint the groups:
#   retired=true:NoSchedule
apiVersion: v1
kind: ConfigMap
metadata:
  name: cluster-autoscaler-priority-expander
  namespace: kube-system
data:
  priorities: |  # for the built-in expander, should it ever have to stand in
    50:
      - -general-  # name your current groups
    10:
      - .*
  policy: |
    version: 1
    classes:
      old:
        - {labels: "generation in (m4, c4)"}
        - {name: ["-(m4|c4)-"]}
      current: {except: [old]}
    tiers: [current, old]
