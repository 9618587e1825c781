"""The extraction methods: one protocol, and one table."""
