"""Measures, their intervals, and paired tests."""
