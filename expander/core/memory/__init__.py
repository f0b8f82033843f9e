"""The facts that we remember, and how statuses, calls and other replicas change them."""
