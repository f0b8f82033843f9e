"""Logs, metrics, events and the journal. They work after the reply has gone, and cannot block or fail a call."""
