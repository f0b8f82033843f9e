"""From the text of a ConfigMap to a `Policy`, or to every problem with it."""
