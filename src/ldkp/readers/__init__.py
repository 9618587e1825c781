"""Files to documents, keyphrase records and predictions."""
