"""Latency and memory of the real server, as ratios to a floor. docs/performance.md has the method."""
