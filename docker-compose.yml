# Spoor on one machine: `docker compose up -d`. See docs/deployment.md.
name: spoor

x-server: &server
  restart: unless-stopped
  security_opt: [no-new-privileges:true]
  logging: { driver: local } # It rotates; the default grows without limit.

x-image: &image
  build: .
  read_only: true
  cap_drop: [ALL]

x-environment: &environment
  SPOOR_LISTEN: 0.0.0.0:8420
  NATS_ADDRESS: nats:4222
  # These come from your shell or from .env, if they are set there.
  SPOOR_ANONYMOUS:
  SPOOR_REVOKED:
  SPOOR_AUTH_SECRET_PREVIOUS:
  SPOOR_LOG:

x-service: &service
  <<: [*server, *image]
  entrypoint: [sh, /deploy/with-secrets, /secrets, spoor]
  environment: *environment
  volumes:
    - ./deploy/compose:/deploy:ro
    - auth-secret:/secrets/auth:ro
    - nats-secret:/secrets/nats:ro
  networks: [front, bus]
  depends_on:
    nats: { condition: service_healthy }
  healthcheck:
    test: [CMD, bash, /deploy/is-ready]
    interval: 5s
    start_period: 1m
  stop_grace_period: 30s # A compactor first writes what it has buffered.

x-service-with-store: &service-with-store
  <<: *service
  environment:
    <<: *environment
    SPOOR_STORE: s3://spoor/history
    AWS_ENDPOINT: http://seaweedfs:8333
    AWS_REGION: us-east-1
  volumes:
    - ./deploy/compose:/deploy:ro
    - auth-secret:/secrets/auth:ro
    - nats-secret:/secrets/nats:ro
    - s3-secret:/secrets/s3:ro
  networks: [front, bus, store]
  depends_on:
    nats: { condition: service_healthy }
    seaweedfs: { condition: service_healthy }

services:
  ingest:
    <<: *service
    command: [ingest]

  fanout:
    <<: *service
    command: [fanout]

  compactor:
    <<: *service-with-store
    command: [compactor]

  query:
    <<: *service-with-store
    command: [query]

  # For commands: `docker compose run --rm spoor token create --scope admin`.
  spoor:
    <<: *service-with-store
    profiles: [commands]
    restart: "no"
    healthcheck: { disable: true }

  proxy:
    <<: *server
    image: caddy:2.11.2-alpine
    command: [caddy, run, --config, /deploy/Caddyfile, --adapter, caddyfile]
    volumes:
      - ./deploy/compose:/deploy:ro
    networks: [front]
    ports:
      - ${SPOOR_PUBLISH:-127.0.0.1:8420}:8420

  secrets:
    <<: *image
    user: "0" # New volumes belong to root.
    entrypoint: [sh, /deploy/make-secrets, /secrets]
    network_mode: none
    volumes:
      - ./deploy/compose:/deploy:ro
      - auth-secret:/secrets/auth
      - nats-secret:/secrets/nats
      - s3-secret:/secrets/s3
      - grafana-secret:/secrets/grafana

  nats:
    <<: *server
    image: nats:2.10.29-alpine
    entrypoint: [sh, /deploy/with-secrets, /secrets, nats-server]
    command: [--config, /deploy/nats.conf, --store_dir, /data]
    volumes:
      - ./deploy/compose:/deploy:ro
      - nats-secret:/secrets/nats:ro
      - nats:/data
    networks: [bus]
    depends_on: &after-secrets
      secrets: { condition: service_completed_successfully }
    healthcheck:
      test: [CMD, wget, -qO-, "http://127.0.0.1:8222/healthz"]
      interval: 5s
      start_period: 1m

  seaweedfs:
    <<: *server
    image: chrislusf/seaweedfs:4.18
    entrypoint: [sh, /deploy/with-secrets, /secrets, weed]
    command:
      - server
      - -dir=/data
      # The master, the volume server and the filer ask for no password, so they stay inside the container.
      - -ip=127.0.0.1
      - -ip.bind=127.0.0.1
      - -master.port=9333
      - -master.telemetry=false
      - -master.volumeSizeLimitMB=1024
      - -volume.port=8080
      - -volume.max=0
      - -volume.preStopSeconds=0
      - -filer.port=8888
      - -s3
      - -s3.ip.bind=0.0.0.0
      - -s3.port=8333
      - -s3.port.iceberg=0
    volumes:
      - ./deploy/compose:/deploy:ro
      - s3-secret:/secrets/s3:ro
      - seaweedfs:/data
    networks: [store]
    depends_on: *after-secrets
    healthcheck:
      test: [CMD, sh, /deploy/ensure-bucket, "127.0.0.1:9333", spoor]
      interval: 10s
      start_period: 2m
    stop_grace_period: 30s

  prometheus:
    <<: *server
    image: prom/prometheus:v3.5.0
    volumes:
      - ./deploy/compose/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./monitoring/alerts.yml:/etc/prometheus/alerts.yml:ro
      - prometheus:/prometheus
    networks: [front]
    ports:
      - 127.0.0.1:9090:9090 # It has no login.

  grafana:
    <<: *server
    image: grafana/grafana:12.1.1
    environment:
      GF_SECURITY_ADMIN_PASSWORD__FILE: /secrets/grafana/password
      GF_SECURITY_DISABLE_GRAVATAR: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
      GF_PLUGINS_PUBLIC_KEY_RETRIEVAL_DISABLED: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /dashboards/spoor.json
    volumes:
      - ./deploy/compose/grafana/datasources.yml:/etc/grafana/provisioning/datasources/spoor.yml:ro
      - ./deploy/compose/grafana/dashboards.yml:/etc/grafana/provisioning/dashboards/spoor.yml:ro
      - ./monitoring/dashboard.json:/dashboards/spoor.json:ro
      - grafana-secret:/secrets/grafana:ro
      - grafana:/var/lib/grafana
    networks: [front]
    depends_on: *after-secrets
    ports:
      - ${GRAFANA_PUBLISH:-127.0.0.1:3000}:3000

networks:
  front:
  bus: { internal: true }
  store: { internal: true }

volumes:
  nats:
  seaweedfs:
  prometheus:
  grafana:
  # One for each secret, so that a container gets only those it needs.
  auth-secret:
  nats-secret:
  s3-secret:
  grafana-secret:
