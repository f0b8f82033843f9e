apiVersion: v2
name: priority-expander
description: A gRPC expander for the Kubernetes cluster-autoscaler, with priorities, failover and explanations
type: application
# The one place for the version. The wheel and the image take theirs from this line.
version: &version 0.2.0
appVersion: *version
keywords: [cluster-autoscaler, expander, spot]
