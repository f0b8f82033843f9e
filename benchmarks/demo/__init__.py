"""`make demo`: the model's ordinary cluster in fast time, behind the service's own status page and HTTP API."""
