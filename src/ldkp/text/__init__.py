"""Words and stems, defined once for tagging, statistics, methods and scoring."""
