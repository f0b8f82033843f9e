"""How statuses and looks at the cluster are entered in the books, and what placeholders may still spend."""
