"""The twelve classical methods: statistical, graph-based and supervised."""
