# Batch pods wait up to an hour for spot, and then take on-demand. Other pods take on-demand as soon as spot fails.
# Waiting needs autoscaler 1.32 or newer, and a scale-up for other pods is still sized for batch pods that fit.
# To keep batch pods off on-demand for good, remove maxWait and give them:
#   nodeSelector: {eks.amazonaws.com/capacityType: SPOT}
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
    workloads:
      - name: batch
        pods: {namespaces: [batch]}
        tiers: [spot]
        otherwise: wait
        maxWait: 1h
    failover: auto
