"""Reading the autoscaler's request without reading most of it.

Nearly all of its bytes are pods, the same ones over and over. The ids are found by skipping from
field to field; a pod or node is looked at only when a step asks, and a repeated pod only once.
"""
