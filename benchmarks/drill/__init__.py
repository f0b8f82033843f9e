"""Outages on a real autoscaler and control plane, over a simulated cloud. See README.md.

Times are minutes of the drill's clock, which runs faster than the wall's, unless a name says seconds.
"""
