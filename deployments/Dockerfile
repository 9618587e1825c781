# From the repository's root: docker build -f deployments/Dockerfile -t ldkp:local .

# Prefect's and MLflow's servers, at the versions that the workers have.
FROM python:3.12-slim AS servers
COPY constraints.txt /
RUN pip install --no-cache-dir -c /constraints.txt prefect "mlflow[auth]" boto3 psycopg2-binary
RUN useradd --create-home --uid 10001 ldkp
ENV DO_NOT_TRACK=1 MLFLOW_DISABLE_TELEMETRY=true PREFECT_SERVER_ANALYTICS_ENABLED=false
USER 10001
WORKDIR /home/ldkp

# ldkp with CUDA, for both pools. The torch wheel brings cuDNN and cuBLAS, so `base` is enough.
FROM nvidia/cuda:13.0.1-base-ubuntu24.04 AS worker
RUN apt-get update \
    && apt-get install -y --no-install-recommends libgomp1 python3-venv tini \
    && rm -rf /var/lib/apt/lists/* \
    && python3 -m venv /opt/venv \
    && useradd --create-home --uid 10001 ldkp
ENV PATH=/opt/venv/bin:$PATH
COPY constraints.txt /source/
# Gigabytes that a change to ldkp should not fetch again.
RUN pip install --no-cache-dir -c /source/constraints.txt torch
COPY . /source
RUN cd /source && pip install --no-cache-dir -c constraints.txt ".[s3]"
ENV DO_NOT_TRACK=1 MLFLOW_DISABLE_TELEMETRY=true
# A number, because Kubernetes cannot tell from a name that the user is not root.
USER 10001
WORKDIR /home/ldkp
# tini passes SIGTERM on, which PID 1 would ignore, and reaps a run's process pool.
ENTRYPOINT ["tini", "--", "python", "/source/deployments/entrypoint.py"]
CMD ["ldkp", "--help"]
