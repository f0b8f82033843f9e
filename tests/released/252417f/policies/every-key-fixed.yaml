apiVersion: v1
kind: ConfigMap
metadata: {name: cluster-autoscaler-priority-expander}
data:
  priorities: |
    50: [spot]
    10: [.*]
  policy: |
    version: 1
    failover: {for: 20m, groups: 2, after: 6m}
