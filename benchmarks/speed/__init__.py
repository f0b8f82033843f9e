"""Latency and memory of the real server, as ratios to a floor. README.md has the method."""
