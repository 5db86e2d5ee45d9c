# Two API replicas and a worker that share PostgreSQL and S3, with training spread over Dask:
#
#     docker compose -f docker-compose.cluster.yml up --build
#
# Only the replicas' ports are published, and only on 127.0.0.1. Before you go further than that,
# set keys and replace the default passwords.
name: tagwright-cluster

x-tagwright: &tagwright
  build: .
  pull_policy: build
  init: true
  restart: unless-stopped
  stop_grace_period: 30s

# Any TAGWRIGHT_* setting can go in this file. Those under `environment` outrank it.
x-settings: &settings
  - {path: .env, required: false}

x-store: &store
  TAGWRIGHT_DATABASE_URL: postgresql://tagwright:${POSTGRES_PASSWORD:-change-me}@postgres:5432/tagwright
  TAGWRIGHT_STORE_URL: s3://tagwright
  TAGWRIGHT_S3_ENDPOINT: http://seaweedfs:8333
  TAGWRIGHT_S3_ACCESS_KEY_ID: tagwright
  TAGWRIGHT_S3_SECRET_ACCESS_KEY: ${S3_SECRET:-change-me}

x-after-store: &after-store
  postgres: {condition: service_healthy}
  seaweedfs: {condition: service_healthy}

x-api: &api
  <<: *tagwright
  command: [tagwright, serve, --demo]
  depends_on: *after-store
  env_file: *settings
  environment:
    <<: *store
    TAGWRIGHT_HOST: 0.0.0.0
    TAGWRIGHT_PORT: "8000"
    TAGWRIGHT_EMBEDDED_WORKER: "false"
    TAGWRIGHT_ALLOW_ANONYMOUS: ${TAGWRIGHT_ALLOW_ANONYMOUS:-true}
    TAGWRIGHT_ADMIN_KEYS: ${TAGWRIGHT_ADMIN_KEYS:-}
    TAGWRIGHT_PREDICT_KEYS: ${TAGWRIGHT_PREDICT_KEYS:-}
    TAGWRIGHT_FEEDBACK_KEYS: ${TAGWRIGHT_FEEDBACK_KEYS:-}

# The image's health check asks the API, which these containers do not run.
x-no-api: &no-api
  <<: *tagwright
  healthcheck: {disable: true}

services:
  api-1:
    <<: *api
    ports:
      - 127.0.0.1:8001:8000

  api-2:
    <<: *api
    ports:
      - 127.0.0.1:8002:8000

  worker:
    <<: *no-api
    build:
      context: .
      args:
        # WORKER_EXTRA=tuning gives this image alone PyTorch, for `fine_tune`.
        EXTRA: ${WORKER_EXTRA:-}
        PIP_EXTRA_INDEX_URL: ${TORCH_INDEX_URL:-}
    command: [tagwright, worker]
    depends_on:
      <<: *after-store
      dask-worker: {condition: service_started}
    env_file: *settings
    environment:
      <<: *store
      TAGWRIGHT_DASK_ADDRESS: tcp://dask-scheduler:8786

  # Whoever reaches a Dask port can run code in the cluster. Never publish one.
  dask-scheduler:
    <<: *no-api
    command: [dask, scheduler, --port, "8786", --no-dashboard]

  dask-worker:
    <<: *no-api
    command: [dask, worker, "tcp://dask-scheduler:8786", --no-dashboard]
    depends_on:
      dask-scheduler: {condition: service_started}
    deploy:
      replicas: 2

  postgres:
    image: postgres:15
    environment:
      POSTGRES_USER: tagwright
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-change-me}
      POSTGRES_DB: tagwright
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --port, "5432", --username, tagwright]
      interval: 2s
      retries: 30
    restart: unless-stopped

  seaweedfs:
    image: chrislusf/seaweedfs:4.18
    command:
      - server
      - -dir=/data
      - -ip=seaweedfs
      - -ip.bind=0.0.0.0
      - -master.peers=none
      - -master.telemetry=false
      - -master.volumeSizeLimitMB=1024
      - -volume.max=0
      - -s3
      - -s3.port=8333
    environment:
      # The bucket is created by the first write.
      AWS_ACCESS_KEY_ID: tagwright
      AWS_SECRET_ACCESS_KEY: ${S3_SECRET:-change-me}
    volumes:
      - files:/data
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8333/healthz"]
      interval: 2s
      retries: 60
    restart: unless-stopped

volumes:
  database:
  files:
