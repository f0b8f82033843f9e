"""What could move to spot in a cluster, what that would save, and what keeps the rest."""
