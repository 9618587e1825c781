"""Prefect flows, one a file. They only wire tasks together."""
