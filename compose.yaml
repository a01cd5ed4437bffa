# Set POSTGRES_PASSWORD and SWARMFIT_API_KEYS, then: docker compose up --build --scale worker=2
# Any other SWARMFIT_* setting goes in a file named .env beside this one, which can hold those two as well.
x-database: &database
  SWARMFIT_DATABASE_URL: postgresql://swarmfit@database/swarmfit
  PGPASSWORD: ${POSTGRES_PASSWORD:?choose a database password}

x-swarmfit: &swarmfit
  build: .
  restart: unless-stopped
  env_file:
    - path: .env
      required: false
  volumes:
    - kernels:/data
  depends_on:
    database:
      condition: service_healthy

services:
  database:
    image: postgres:18
    # Up to 32 for the API, and 16 for each of a worker's two processes: the default has room for 30 workers.
    command: [postgres, -c, "max_connections=${POSTGRES_MAX_CONNECTIONS:-1000}"]
    restart: unless-stopped
    environment:
      POSTGRES_USER: swarmfit
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a database password}
    volumes:
      - database:/var/lib/postgresql
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, swarmfit]
      interval: 2s
      retries: 30

  api:
    <<: *swarmfit
    command: [serve, --workers, "0"]
    environment:
      <<: *database
      SWARMFIT_API_KEYS: ${SWARMFIT_API_KEYS:?choose an API key}
      SWARMFIT_PREDICT_KEYS: ${SWARMFIT_PREDICT_KEYS:-}
      SWARMFIT_HOST: 0.0.0.0 # where the published port leads, whatever .env says
      SWARMFIT_PORT: 8000
    ports:
      - 127.0.0.1:8000:8000

  worker:
    <<: *swarmfit
    command: [worker]
    environment:
      <<: *database
      SWARMFIT_WORKERS: ${SWARMFIT_WORKERS:-1}
      SWARMFIT_API_KEYS: "" # a worker has no use for the keys in .env
      SWARMFIT_PREDICT_KEYS: ""
    healthcheck:
      disable: true # it serves no HTTP; GET /workers shows who is alive

volumes:
  database:
  kernels:
