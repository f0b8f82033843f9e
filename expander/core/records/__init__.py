"""Requests and decisions as JSON: the HTTP API, the journal and its replay."""
