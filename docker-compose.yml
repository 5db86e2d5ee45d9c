# One container: the API, the console and a worker, with the store in a volume.
services:
  tagwright:
    build:
      context: .
      args:
        # `WORKER_EXTRA=tuning docker compose up` gives the worker PyTorch, for `fine_tune`.
        EXTRA: ${WORKER_EXTRA:-}
        PIP_EXTRA_INDEX_URL: ${TORCH_INDEX_URL:-}
    pull_policy: build
    command: [tagwright, serve, --demo]
    # Any TAGWRIGHT_* setting can go in this file.
    env_file:
      - {path: .env, required: false}
    environment:
      # Whatever .env says, the port and the volume below depend on these.
      TAGWRIGHT_HOST: 0.0.0.0
      TAGWRIGHT_PORT: "8000"
      TAGWRIGHT_STORE: /data
      # Anonymous access is safe only while the port stays on 127.0.0.1.
      # Before you publish it more widely, make a key. The first one ends it.
      TAGWRIGHT_ALLOW_ANONYMOUS: ${TAGWRIGHT_ALLOW_ANONYMOUS:-true}
      TAGWRIGHT_ADMIN_KEYS: ${TAGWRIGHT_ADMIN_KEYS:-}
      TAGWRIGHT_PREDICT_KEYS: ${TAGWRIGHT_PREDICT_KEYS:-}
      TAGWRIGHT_FEEDBACK_KEYS: ${TAGWRIGHT_FEEDBACK_KEYS:-}
    ports:
      - 127.0.0.1:8000:8000
    volumes:
      - store:/data
    init: true
    restart: unless-stopped
    # Longer than TAGWRIGHT_DRAIN_SECONDS, so that a running job is handed back.
    stop_grace_period: 30s

volumes:
  store:
