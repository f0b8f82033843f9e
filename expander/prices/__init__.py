"""Asking a cloud for its prices. Only the `prices` command imports this: the service never calls a cloud."""
