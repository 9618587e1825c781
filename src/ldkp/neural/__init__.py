"""The neural tagger. It needs only torch and transformers."""
