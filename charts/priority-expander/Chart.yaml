apiVersion: v2
name: priority-expander
description: A gRPC expander for the Kubernetes cluster-autoscaler, with priorities, failover and explanations
type: application
version: 0.1.0
appVersion: "0.1.0"
keywords: [cluster-autoscaler, expander, spot]
