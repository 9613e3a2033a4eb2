# Spoor on one machine: `docker compose up -d`. See docs/deployment.md.
name: spoor

x-server: &server
  restart: unless-stopped
  security_opt: [no-new-privileges:true]
  logging: { driver: local } # It rotates; the default grows without limit.

# Only `secrets` builds it, which all others wait for. Two builds of one name would collide.
x-image: &image
  image: ${COMPOSE_PROJECT_NAME}:local
  pull_policy: never
  read_only: true
  cap_drop: [ALL]

x-environment: &environment
  SPOOR_LISTEN: 0.0.0.0:8420
  NATS_ADDRESS: nats:4222
  SPOOR_TRUSTED_PROXIES: 10.0.0.0/8,172.16.0.0/12,192.168.0.0/16 # Callers reach the services only through the proxy.
  # These come from your shell or from .env, if they are set there.
  SPOOR_ANONYMOUS:
  SPOOR_PUBLIC_DELAY:
  SPOOR_PUBLIC_INSTANCES:
  SPOOR_ANONYMOUS_RATE:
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
  entrypoint: [sh, /deploy/with-secrets, /secrets, sh, /deploy/unless-history-is-left, /seaweedfs, /store/history, spoor]
  environment: &environment-with-store
    <<: *environment
    SPOOR_STORE: /store/history
  volumes:
    - ./deploy/compose:/deploy:ro
    - auth-secret:/secrets/auth:ro
    - nats-secret:/secrets/nats:ro
    - seaweedfs:/seaweedfs:ro
    - store:/store

services:
  ingest:
    <<: *service
    command: [ingest]

  fanout:
    <<: *service
    command: [fanout]

  alerts:
    <<: *service
    command: [alerts]
    environment:
      <<: *environment
      # From .env too. See docs/zones.md.
      SPOOR_MAP_URL:
      SPOOR_WEBHOOK_ALLOW:

  compactor:
    <<: *service-with-store
    command: [compactor]

  query:
    <<: *service-with-store
    command: [query]
    environment:
      <<: *environment-with-store
      # From .env too. See docs/login.md.
      SPOOR_MAP_URL:
      SPOOR_LOGIN_EXPIRES:
      SPOOR_DISCORD_CLIENT_ID:
      SPOOR_DISCORD_CLIENT_SECRET:
      SPOOR_DISCORD_GUILD:
      SPOOR_DISCORD_ROLES:
      SPOOR_OIDC_ISSUER:
      SPOOR_OIDC_CLIENT_ID:
      SPOOR_OIDC_CLIENT_SECRET:
      SPOOR_OIDC_ROLES:
      SPOOR_OIDC_GROUPS_CLAIM:
      SPOOR_OIDC_SCOPES:
      SPOOR_OIDC_LABEL:
    depends_on:
      nats: { condition: service_healthy }
      compactor: { condition: service_healthy } # So `up` fails if the store is refused, instead of seeming to work.

  # For commands: `docker compose run --rm spoor token create --scope admin`.
  spoor:
    <<: *service-with-store
    profiles: [commands]
    restart: "no"
    healthcheck: { disable: true }
    environment:
      <<: *environment-with-store
      SPOOR_URL: http://proxy:8420
    volumes:
      - ./deploy/compose:/deploy:ro
      - auth-secret:/secrets/auth:ro
      - nats-secret:/secrets/nats:ro
      - seaweedfs:/seaweedfs:ro
      - store:/store
      - ./backups:/backups # No volume, so that it outlasts `down --volumes`.
    depends_on:
      nats: { condition: service_healthy }
      backup-folder: { condition: service_completed_successfully }

  # Docker makes the folder for root. This gives it to Spoor, and closes it to the machine's other users.
  backup-folder:
    <<: *image
    profiles: [commands]
    user: "0"
    cap_add: [CHOWN, FOWNER]
    entrypoint: [install, -d, -o, "10001", -g, "10001", -m, "700", /backups]
    network_mode: none
    volumes:
      - ./backups:/backups

  proxy:
    <<: *server
    image: caddy:2.11.4-alpine
    command: [caddy, run, --config, /deploy/Caddyfile, --adapter, caddyfile]
    volumes:
      - ./deploy/compose:/deploy:ro
    networks: [front]
    ports:
      - ${SPOOR_PUBLISH:-127.0.0.1:8420}:8420

  secrets:
    <<: *image
    build: .
    user: "0" # New volumes belong to root.
    entrypoint: [sh, /deploy/make-secrets, /secrets]
    network_mode: none
    volumes:
      - ./deploy/compose:/deploy:ro
      - auth-secret:/secrets/auth
      - nats-secret:/secrets/nats
      - grafana-secret:/secrets/grafana

  nats:
    <<: *server
    image: nats:2.15.1-alpine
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

  nats-exporter:
    <<: *server
    image: natsio/prometheus-nats-exporter:0.20.1
    command: [-port=7777, -varz, -healthz, -jsz=streams, "http://nats:8222"]
    user: 10001:10001
    read_only: true
    cap_drop: [ALL]
    networks: [front, bus]
    depends_on:
      nats: { condition: service_healthy }

  # Moves a history from SeaweedFS into the store, and ends: `docker compose up seaweedfs`. It has the name of the
  # container that served that history, so Compose stops that one first, and nothing can write there any more.
  seaweedfs:
    profiles: [leave-seaweedfs]
    build: { context: ., target: leave-seaweedfs }
    pull_policy: build
    user: "0"
    security_opt: [no-new-privileges:true]
    network_mode: none
    entrypoint: [sh, /deploy/leave-seaweedfs, /data, /store/history]
    command:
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
      - -s3.port=8333
      - -s3.port.iceberg=0
    environment:
      AWS_ENDPOINT: http://127.0.0.1:8333
      AWS_REGION: us-east-1
      # SeaweedFS accepts the keys that it finds here. They are no secret, since the container has no network.
      AWS_ACCESS_KEY_ID: spoor
      AWS_SECRET_ACCESS_KEY: leave-seaweedfs
      SEAWEEDFS_MASTER: 127.0.0.1:9333
      SPOOR_SKIP_DAMAGED:
    volumes:
      - ./deploy/compose:/deploy:ro
      - seaweedfs:/data
      - store:/store

  prometheus:
    <<: *server
    image: prom/prometheus:v3.13.2
    volumes:
      - ./deploy/compose/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./monitoring/alerts.yml:/etc/prometheus/alerts.yml:ro
      - prometheus:/prometheus
    networks: [front]
    ports:
      - 127.0.0.1:9090:9090 # It has no login.

  grafana:
    <<: *server
    image: grafana/grafana:12.4.9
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

volumes:
  nats:
  store:
  seaweedfs: # Empty, unless it has a history to move.
  prometheus:
  grafana:
  # One for each secret, so that a container gets only those it needs.
  auth-secret:
  nats-secret:
  grafana-secret:
