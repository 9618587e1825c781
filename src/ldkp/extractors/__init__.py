"""Keyphrase extraction methods, behind one protocol."""
