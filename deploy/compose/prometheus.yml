global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

# Docker's DNS gives an address for each replica, ready or not.
scrape_configs:
  - job_name: spoor-ingest
    dns_sd_configs:
      - { names: [ingest], type: A, port: 8420, refresh_interval: 10s }
  - job_name: spoor-fanout
    dns_sd_configs:
      - { names: [fanout], type: A, port: 8420, refresh_interval: 10s }
  - job_name: spoor-compactor
    dns_sd_configs:
      - { names: [compactor], type: A, port: 8420, refresh_interval: 10s }
  - job_name: spoor-query
    dns_sd_configs:
      - { names: [query], type: A, port: 8420, refresh_interval: 10s }
  - job_name: spoor-alerts
    dns_sd_configs:
      - { names: [alerts], type: A, port: 8420, refresh_interval: 10s }
  - job_name: nats
    static_configs:
      - targets: ["nats-exporter:7777"]
