"""How calls reach us: gRPC from the autoscaler, HTTP from people and probes."""
