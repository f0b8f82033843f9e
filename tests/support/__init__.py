"""What tests and benchmarks share: real servers to run against, and the messages that an autoscaler sends."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
