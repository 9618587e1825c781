"""Stages: functions from files to files, cached by their manifests."""
