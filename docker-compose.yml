# Put SECRET_KEY and POSTGRES_PASSWORD in a file named .env first; docs/operations.md shows how.
x-app: &app
  build: .
  init: true
  restart: unless-stopped
  environment:
    SECRET_KEY: ${SECRET_KEY:?set SECRET_KEY in .env}
    DATABASE_URL: postgres://retention:${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD in .env}@postgres/retention
    REDIS_URL: redis://redis/0
    RETENTION_URL: ${RETENTION_URL:-}
    EMAIL_URL: ${EMAIL_URL:-}
    EMAIL_FROM: ${EMAIL_FROM:-retention@localhost}
    TIME_ZONE: ${TIME_ZONE:-UTC}
    RETENTION_THREADS: ${RETENTION_THREADS:-}
    RETENTION_QUICK_SECONDS: ${RETENTION_QUICK_SECONDS:-}
    RETENTION_LONG_SECONDS: ${RETENTION_LONG_SECONDS:-}
    RETENTION_LOST_SECONDS: ${RETENTION_LOST_SECONDS:-}
    RETENTION_API_PER_MINUTE: ${RETENTION_API_PER_MINUTE:-}
    RETENTION_DEBUG: ${RETENTION_DEBUG:-}
  volumes:
    - cache:/home/retention/.cache

# The empty ProxyHandler ignores http_proxy, which Docker copies from the client's configuration into containers.
x-health-check: &health-check >-
  import sys, urllib.request as http;
  http.build_opener(http.ProxyHandler({})).open(http.Request(sys.argv[1], headers={'Host': 'localhost'}))

x-worker: &worker
  <<: *app
  # The web service migrates the database before it answers.
  depends_on:
    web: { condition: service_healthy }

services:
  web:
    <<: *app
    ports:
      - ${RETENTION_BIND:-127.0.0.1:8000}:8000
    depends_on:
      postgres: { condition: service_healthy }
      redis: { condition: service_healthy }
    healthcheck:
      test: [CMD, python, -c, *health-check, "http://127.0.0.1:8000/health?of=database"]
      interval: 10s
      start_period: 60s

  worker:
    <<: *worker
    command: [worker, quick]
    healthcheck:
      test: [CMD, python, -c, *health-check, "http://web:8000/health?of=quick_worker"]
      start_period: 60s

  long-worker:
    <<: *worker
    command: [worker, long]
    healthcheck:
      test: [CMD, python, -c, *health-check, "http://web:8000/health?of=long_worker"]
      start_period: 60s

  postgres:
    # Postgres reads only data written by its own major version. Installations from 0.1.0 set no version and have 17.
    image: postgres:${POSTGRES_VERSION:-17}
    restart: unless-stopped
    environment:
      # The images' default paths differ between 17 and 18, and 18 refuses a mount at the older one.
      PGDATA: /database
      POSTGRES_USER: retention
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD in .env}
    volumes:
      - database:/database
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=retention]
      interval: 5s

  redis:
    image: redis:8
    restart: unless-stopped
    volumes:
      - broker:/data
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

volumes:
  broker:
  cache:
  database:
