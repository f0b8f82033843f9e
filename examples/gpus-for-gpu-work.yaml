# GPU groups are chosen for pods that request or claim a GPU. Any other pod gets one only after it has waited
# 15 minutes for another group (autoscaler 1.32 or newer).
# Other pods can still run on GPU nodes, and make such a scale-up larger. A taint on the group rules that out:
#   nvidia.com/gpu=present:NoSchedule
# with this in the GPU pods:
#   tolerations: [{key: nvidia.com/gpu, operator: Exists}]
apiVersion: v1
kind: ConfigMap
metadata:
  name: cluster-autoscaler-priority-expander
  namespace: kube-system
data:
  priorities: |  # for the built-in expander, should it ever have to stand in
    50:
      - -general-  # name your groups that have no GPU
    10:
      - .*
  policy: |
    version: 1
    classes:
      gpu:
        - {labels: k8s.amazonaws.com/accelerator}
        - {name: ["-gpu-"]}
      cpu: {except: [gpu]}
    workloads:
      - name: gpu-work
        pods:
          - {requests: ["nvidia.com/*", "*/gpu"]}  # with MIG slices, and AMD's
          - {resourceClaims: true}
        tiers: [gpu]
      - name: everything-else
        pods: {}
        tiers: [cpu]
        otherwise: wait  # without this, a GPU group would be their last resort at once
        maxWait: 15m  # so that a pod that needs a GPU group for another reason still gets one
