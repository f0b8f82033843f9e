"""What is known of the cluster beyond one request: sizes, failures and nodes."""
