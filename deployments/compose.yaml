# A team's servers and workers on one host. See README.md, which also makes the .env file.
name: ldkp

x-server: &server
  build: {context: .., dockerfile: deployments/Dockerfile, target: servers}
  restart: unless-stopped

# Docker gives every container the proxy in its client's settings, if there is one.
x-direct: &direct
  NO_PROXY: 127.0.0.1,prefect,mlflow,storage,${NO_PROXY:-}
  no_proxy: 127.0.0.1,prefect,mlflow,storage,${no_proxy:-}

x-storage: &storage
  <<: *direct
  AWS_ACCESS_KEY_ID: ldkp
  AWS_SECRET_ACCESS_KEY: ${STORAGE_PASSWORD:?set it in deployments/.env}

x-worker: &worker
  build: {context: .., dockerfile: deployments/Dockerfile, target: worker}
  restart: unless-stopped
  environment:
    <<: *storage
    AWS_ENDPOINT_URL: http://storage:8333
    LDKP_STORE: s3://ldkp/store
    PREFECT_API_URL: http://prefect:4200/api
    PREFECT_API_AUTH_STRING: &prefect-login admin:${PREFECT_PASSWORD:?set it in deployments/.env}
    PREFECT_UI_URL: ${PREFECT_UI_URL:-http://127.0.0.1:4200}
    MLFLOW_TRACKING_URI: http://mlflow:5000
    MLFLOW_TRACKING_USERNAME: admin
    MLFLOW_TRACKING_PASSWORD: &mlflow-password ${MLFLOW_PASSWORD:?set it in deployments/.env}
    MLFLOW_UI_URL: ${MLFLOW_UI_URL:-http://127.0.0.1:5000}
    # Passed on if the shell or .env has them.
    MLFLOW_EXPERIMENT_NAME:
    HF_TOKEN:
    HF_ENDPOINT:
    HF_HUB_OFFLINE:
    HF_HUB_DISABLE_XET:
    HF_HUB_DOWNLOAD_TIMEOUT:
    HF_HUB_ETAG_TIMEOUT:
    HTTP_PROXY:
    HTTPS_PROXY:
    ALL_PROXY:
    http_proxy:
    https_proxy:
    all_proxy:
  # For a training to save its checkpoint. Docker would kill it after ten seconds.
  stop_grace_period: 60s
  volumes: [worker-home:/home/ldkp]
  depends_on:
    prefect: {condition: service_healthy}
    mlflow: {condition: service_healthy}

x-health: &health {interval: 10s, timeout: 10s, retries: 30}

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: ldkp
      POSTGRES_PASSWORD: &postgres-password ${POSTGRES_PASSWORD:?set it in deployments/.env}
    configs: [{source: databases, target: /docker-entrypoint-initdb.d/databases.sql}]
    volumes: [postgres:/var/lib/postgresql/data]
    # Over TCP, which opens only once the databases exist.
    healthcheck: {<<: *health, test: [CMD, pg_isready, -h, 127.0.0.1, -U, ldkp]}

  storage:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    entrypoint: [weed]
    # Only the S3 gateway checks credentials, so the other parts stay on the container's loopback.
    command: >-
      server -dir=/data -ip=127.0.0.1 -volume.max=0 -master.volumeSizeLimitMB=1024
      -master.telemetry=false -s3 -s3.ip.bind=0.0.0.0 -s3.port.iceberg=0
    environment: *storage
    ports: ["${BIND_ADDRESS:-127.0.0.1}:8333:8333"]
    volumes: [storage:/data]
    healthcheck: {<<: *health, test: [CMD, wget, -qO-, "http://127.0.0.1:8333/healthz"]}

  buckets:
    <<: *server
    restart: "no"
    command:
      - python
      - -c
      - |
        import boto3
        s3 = boto3.client("s3")
        for name in {"ldkp", "mlflow"} - {bucket["Name"] for bucket in s3.list_buckets()["Buckets"]}:
            s3.create_bucket(Bucket=name)
    environment: {<<: *storage, AWS_ENDPOINT_URL: "http://storage:8333"}
    depends_on:
      storage: {condition: service_healthy}

  prefect:
    <<: *server
    command: prefect server start --host 0.0.0.0 --port 4200
    environment:
      <<: *direct
      PGPASSWORD: *postgres-password
      PREFECT_SERVER_DATABASE_CONNECTION_URL: postgresql+asyncpg://ldkp@postgres/prefect
      PREFECT_SERVER_API_AUTH_STRING: *prefect-login
      PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS: ${PREFECT_UI_URL:-http://127.0.0.1:4200}
      PREFECT_SERVER_UI_API_URL: /api
      # Prefect copies its UI as it starts, by default into the install, which only root may write.
      PREFECT_SERVER_UI_STATIC_DIRECTORY: /home/ldkp/ui
      PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT: "false"
    ports: ["${BIND_ADDRESS:-127.0.0.1}:4200:4200"]
    depends_on:
      postgres: {condition: service_healthy}
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:4200/api/health')"]

  mlflow:
    <<: *server
    command: >-
      mlflow server --host 0.0.0.0 --port 5000 --workers 2 --app-name basic-auth
      --backend-store-uri postgresql+psycopg2://ldkp@postgres/mlflow
      --artifacts-destination s3://mlflow
    environment:
      <<: *storage
      AWS_ENDPOINT_URL: http://storage:8333
      PGPASSWORD: *postgres-password
      MLFLOW_AUTH_ADMIN_PASSWORD: *mlflow-password
      MLFLOW_AUTH_CONFIG_PATH: /etc/mlflow-auth.ini
      MLFLOW_FLASK_SERVER_SECRET_KEY: ${MLFLOW_SECRET_KEY:?set it in deployments/.env}
      MLFLOW_SERVER_ALLOWED_HOSTS: mlflow:5000,localhost:5000,127.0.0.1:5000,${MLFLOW_PUBLIC_HOST:-localhost}
      MLFLOW_SERVER_CORS_ALLOWED_ORIGINS: ${MLFLOW_UI_URL:-http://127.0.0.1:5000}
      MLFLOW_SERVER_ENABLE_JOB_EXECUTION: "false"
      MLFLOW_ENABLE_AI_GATEWAY: "false"
    configs: [{source: mlflow-auth, target: /etc/mlflow-auth.ini}]
    ports: ["${BIND_ADDRESS:-127.0.0.1}:5000:5000"]
    depends_on:
      postgres: {condition: service_healthy}
      buckets: {condition: service_completed_successfully}
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:5000/health')"]

  cpu-worker:
    <<: *worker
    command: ldkp worker --pool cpu
    shm_size: 1gb

  gpu-worker:
    <<: *worker
    profiles: [gpu]
    command: ldkp worker --pool gpu
    shm_size: 8gb
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]

configs:
  databases:
    content: |
      CREATE DATABASE prefect;
      CREATE DATABASE mlflow;
      CREATE DATABASE mlflow_users;
  mlflow-auth:
    content: |
      [mlflow]
      default_permission = READ
      database_uri = postgresql+psycopg2://ldkp@postgres/mlflow_users
      admin_username = admin
      # Hashing the password again for every call would slow logging down.
      auth_cache_ttl_seconds = 60

volumes:
  postgres:
  storage:
  worker-home:
