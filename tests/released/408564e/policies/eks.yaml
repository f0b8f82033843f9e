# EKS: spot before on-demand.
# A group's id is the name of its Auto Scaling group, not the name in the console:
#   eks-spot-a-1ec2b5f0-7c1d-4e5a-9b3f-0a6d8c2e4f11
#   eks-on-demand-a-52c0aa13-3b9e-4f27-8d10-6e5c7a9b1d02
apiVersion: v1
kind: ConfigMap
metadata:
  name: cluster-autoscaler-priority-expander
  namespace: kube-system
data:
  priorities: |
    50:
      - ^eks-spot-
    10:
      - .*
