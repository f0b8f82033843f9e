"""The latest snapshots, lazy validation and `decide`, put together. Knows no transport and no source."""
