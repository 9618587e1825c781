"""All that runs flows: servers, deployments, forms, and sending work to a pool."""

# Turns telemetry off before anything here imports Prefect.
import ldkp.tracking
