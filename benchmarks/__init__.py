"""Measurements and models behind the figures in each folder's README.md."""
