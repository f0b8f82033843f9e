"""A gRPC expander for the Kubernetes cluster-autoscaler. Plugins import from `expander.api`."""
