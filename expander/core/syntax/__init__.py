"""The small languages that a configuration is written in."""
