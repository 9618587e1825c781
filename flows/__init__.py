"""Prefect flows, one a file. Each checks what it was asked, and names its tasks in order."""

# Turns telemetry off before any flow imports Prefect.
import ldkp.platform
