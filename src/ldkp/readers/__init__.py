"""Files to documents, keyphrase records and predictions: one module a format."""
