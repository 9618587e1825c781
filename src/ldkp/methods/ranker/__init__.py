"""The ranker: boosted trees over the n-grams of a whole paper."""
