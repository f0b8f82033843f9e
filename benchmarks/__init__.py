"""Measurements and models behind the figures in docs/."""
