"""Pods of ours that make the autoscaler act while no real pod would."""
