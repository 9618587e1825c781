"""Pairing the records of two bibliographies: candidates, evidence, and one partner each."""
