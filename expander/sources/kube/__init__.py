"""Reading a cluster through its API server."""
