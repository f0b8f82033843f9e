"""A seeded model of the autoscaler's loop that drives the real core. README.md has the method.

Time is in whole seconds from the start of a run, unless its scenario `begins` at another time.
"""

MINUTE = 60
HOUR = 60 * MINUTE
DAY = 24 * HOUR
