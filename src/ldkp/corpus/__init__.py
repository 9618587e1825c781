"""Building a corpus: matching, cleaning, tagging, splits and statistics."""
