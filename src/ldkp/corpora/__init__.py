"""A corpus by name or path: its documents, its shards, and its overlap with others."""
