# Azure, with an autoscaler that you run yourself: spot before regular pools.
# A group's id is the name of its scale set:
#   aks-spot-27182818-vmss
#   aks-general-31415926-vmss
apiVersion: v1
kind: ConfigMap
metadata:
  name: cluster-autoscaler-priority-expander
  namespace: kube-system
data:
  priorities: |
    50:
      - ^aks-spot[a-z0-9]*-\d+-vmss$
    10:
      - .*
