"""What the trees are told of a candidate. A feature is named `group/name`."""
