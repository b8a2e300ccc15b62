# Put POSTGRES_PASSWORD and CASETWIN_ADMIN_KEY in .env, then: docker compose up --build
# For a Dask cluster, add CASETWIN_DASK_SCHEDULER=tcp://scheduler:8786 and: docker compose --profile dask up
name: casetwin

x-image: &image
  build: .
  restart: unless-stopped
  init: true

x-casetwin: &casetwin
  <<: *image
  # The other CASETWIN_* settings, and the secrets that they name.
  env_file:
    - path: .env
      required: false
  environment:
    CASETWIN_DATABASE_URL: postgresql://casetwin@postgres/casetwin
    PGPASSWORD: ${POSTGRES_PASSWORD:?choose a password for Postgres}
    CASETWIN_ADMIN_KEY: ${CASETWIN_ADMIN_KEY:?choose a long random admin key}
    CASETWIN_DASK_SCHEDULER: ${CASETWIN_DASK_SCHEDULER:-}
  depends_on:
    postgres:
      condition: service_healthy
  stop_grace_period: 40s

# Dask runs whatever it is sent, so its network reaches only the worker.
x-dask: &dask
  <<: *image
  profiles: [dask]
  networks: [dask]
  environment:
    OMP_NUM_THREADS: "1"
    OPENBLAS_NUM_THREADS: "1"
  healthcheck:
    disable: true

services:
  service:
    <<: *casetwin
    command: [casetwin, serve, --host, 0.0.0.0, --no-jobs]
    ports:
      - 127.0.0.1:8000:8000

  worker:
    <<: *casetwin
    command: [casetwin, worker]
    networks: [default, dask]
    healthcheck:
      disable: true

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: casetwin
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password for Postgres}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, casetwin]
      interval: 2s
      retries: 30

  scheduler:
    <<: *dask
    command: [dask, scheduler, --no-dashboard]

  dask-worker:
    <<: *dask
    command: [dask, worker, "tcp://scheduler:8786", --no-dashboard]
    deploy:
      replicas: 2

networks:
  dask:
    internal: true

volumes:
  postgres:
