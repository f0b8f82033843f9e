"""What the service and the model run again and again: looking at the cluster, and planning placeholders."""
