# GCE, with an autoscaler that you run yourself: spot before standard instance groups.
# A group's id is a URL, so ^ is not the start of its name:
#   https://www.googleapis.com/compute/v1/projects/shop/zones/europe-west1-b/instanceGroups/workers-spot-b
#   https://www.googleapis.com/compute/v1/projects/shop/zones/europe-west1-b/instanceGroups/workers-standard-b
apiVersion: v1
kind: ConfigMap
metadata:
  name: cluster-autoscaler-priority-expander
  namespace: kube-system
data:
  priorities: |
    50:
      - /instanceGroups/workers-spot-
    10:
      - .*
