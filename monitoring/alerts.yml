# Prometheus alerts for one Spoor cluster. The scrape jobs are spoor-ingest, spoor-fanout, spoor-compactor,
# spoor-query and spoor-alerts, or spoor for `spoor serve`, and nats for NATS's exporter.
# Each runbook_url is a path in Spoor's repository.
groups:
  - name: spoor-processes
    rules:
      - alert: SpoorServiceAbsent
        expr: |
          label_replace(absent(up{job=~"spoor(-ingest)?"} == 1), "service", "ingest", "", "")
          or label_replace(absent(up{job=~"spoor(-fanout)?"} == 1), "service", "fanout", "", "")
          or label_replace(absent(up{job=~"spoor(-compactor)?"} == 1), "service", "compactor", "", "")
          or label_replace(absent(up{job=~"spoor(-query)?"} == 1), "service", "query", "", "")
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "No {{ $labels.service }} is running."
          runbook_url: docs/operations.md#spoorserviceabsent

      - alert: SpoorReplicaDown
        expr: up{job=~"spoor(-(ingest|fanout|compactor|query|alerts))?"} == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.job }} at {{ $labels.instance }} does not answer."
          runbook_url: docs/operations.md#spoorreplicadown

      # The exporter stays up while its server is down, and only leaves out the server's metrics.
      - alert: SpoorNatsDown
        expr: |
          up{job="nats"} == 0
          or (up{job="nats"} unless on (job, instance) {__name__=~".+_varz_connections"})
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "The NATS server behind {{ $labels.instance }} does not answer."
          runbook_url: docs/operations.md#spoornatsdown

      - alert: SpoorNotReady
        expr: spoor_ready == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.job }} at {{ $labels.instance }} runs, but is not ready."
          runbook_url: docs/operations.md#spoornotready

      - alert: SpoorRestarting
        expr: changes(spoor_start_time_seconds[30m]) >= 3
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.job }} at {{ $labels.instance }} keeps restarting."
          runbook_url: docs/operations.md#spoorrestarting

      - alert: SpoorFilesRunningOut
        expr: process_open_fds{job=~"spoor(-(ingest|fanout|compactor|query|alerts))?"} / process_max_fds > 0.8
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.job }} at {{ $labels.instance }} is near its limit on open files."
          runbook_url: docs/operations.md#spoorfilesrunningout

      - alert: SpoorConnectionsFull
        expr: |
          sum by (job, instance) (rate(spoor_http_evictions_total[2m])) > 0
          or sum by (job, instance) (rate(spoor_http_refused_sockets_total[2m])) > 0
          or sum by (job, instance) (spoor_http_connections >= spoor_http_max_connections)
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.job }} at {{ $labels.instance }} has no room for more connections."
          runbook_url: docs/operations.md#spoorconnectionsfull

  - name: spoor-recording
    rules:
      - alert: SpoorIngestRefusing
        expr: sum by (reason) (rate(spoor_ingest_publish_failures_total[2m])) > 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "Ingest answers 503 ({{ $labels.reason }}), so events wait with their senders."
          runbook_url: docs/operations.md#spooringestrefusing

      - alert: SpoorIngestBusy
        expr: sum(rate(spoor_ingest_shed_requests_total{reason="memory"}[2m])) > 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "Ingest answers 429 for want of memory, so events wait with their senders."
          runbook_url: docs/operations.md#spooringestbusy

      - alert: SpoorUploadsStalling
        expr: |
          sum(increase(spoor_http_timeouts_total{reason="body"}[10m]))
            + sum(increase(spoor_ingest_shed_requests_total{reason="stalled"}[10m])) >= 5
        labels: { severity: warning }
        annotations:
          summary: "Posts of events stall on their way, and get 408."
          runbook_url: docs/operations.md#spooruploadsstalling

      - alert: SpoorIngestSlow
        expr: histogram_quantile(0.99, sum by (le) (rate(spoor_ingest_publish_duration_seconds_bucket[5m]))) > 1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "NATS takes over a second to acknowledge events."
          runbook_url: docs/operations.md#spooringestslow

      - alert: SpoorEventsRejected
        expr: |
          sum by (reason) (rate(spoor_ingest_events_rejected_total[5m]))
            > on () group_left 0.01 * sum(rate(spoor_ingest_events_accepted_total[5m]))
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Ingest rejects over 1 in 100 events as {{ $labels.reason }}."
          runbook_url: docs/operations.md#spooreventsrejected

      - alert: SpoorTokensRefused
        expr: sum by (reason) (rate(spoor_access_refusals_total{reason=~"invalid|expired|revoked|scope"}[5m])) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "Someone keeps presenting a token that is refused ({{ $labels.reason }})."
          runbook_url: docs/operations.md#spoortokensrefused

      - alert: SpoorStreamFilling
        expr: max by (partition) (spoor_stream_fill_ratio) > 0.6
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "The stream of partition {{ $labels.partition }} is over 60% full."
          runbook_url: docs/operations.md#spoorstreamfilling

      # The second half is for a gap that is found at a start, before a scrape has seen the counter at 0.
      - alert: SpoorStreamGap
        expr: |
          sum(increase(spoor_compactor_stream_gaps_total[1h])) > 0
          or sum(spoor_compactor_stream_gaps_total unless spoor_compactor_stream_gaps_total offset 1h) > 0
        labels: { severity: critical }
        annotations:
          summary: "Acknowledged events went missing from a stream before they were stored."
          runbook_url: docs/operations.md#spoorstreamgap

      - alert: SpoorPurgeFailing
        expr: sum(increase(spoor_compactor_purge_failures_total[5m])) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "A stream cannot be purged of what is stored."
          runbook_url: docs/operations.md#spoorpurgefailing

      - alert: SpoorPartitionUnowned
        expr: max by (partition) (spoor_compactor_owned) == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: "No compactor owns partition {{ $labels.partition }}."
          runbook_url: docs/operations.md#spoorpartitionunowned

      - alert: SpoorCompactorLagging
        expr: max by (partition) (spoor_compactor_lag_seconds) > 60
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "The compactor of partition {{ $labels.partition }} is over a minute behind."
          runbook_url: docs/operations.md#spoorcompactorlagging

      - alert: SpoorUpgradeNeeded
        expr: |
          max by (job, instance) (spoor_compactor_halted) > 0
          or max by (job, instance) (spoor_fanout_stopped_partitions) > 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.job }} at {{ $labels.instance }} has stopped at a batch from a newer Spoor."
          runbook_url: docs/operations.md#spoorupgradeneeded

  - name: spoor-history
    rules:
      - alert: SpoorStoreFailing
        expr: |
          sum by (job, action) (rate(spoor_store_errors_total[2m]))
            / sum by (job, action) (rate(spoor_store_requests_total[2m])) > 0.05
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "The store fails to {{ $labels.action }} for {{ $labels.job }}."
          runbook_url: docs/operations.md#spoorstorefailing

      - alert: SpoorStoreRefused
        expr: max by (job, instance) (spoor_store_refused) > 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.job }} at {{ $labels.instance }} refuses its store, so events wait in NATS."
          runbook_url: docs/operations.md#spoorstorerefused

      - alert: SpoorObjectUnreadable
        expr: sum by (job) (increase(spoor_store_unreadable_objects_total[1h])) > 0
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.job }} has met an object in the store that it cannot read."
          runbook_url: docs/operations.md#spoorobjectunreadable

      - alert: SpoorUpkeepFailing
        expr: sum(increase(spoor_compactor_upkeep_errors_total[15m])) > 0
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: "Merging, retention or clean-up keeps failing."
          runbook_url: docs/operations.md#spoorupkeepfailing

      - alert: SpoorTerrainFailing
        expr: sum(increase(spoor_terrain_failed_rounds_total[5m])) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Terrain cannot be read or stored."
          runbook_url: docs/operations.md#spoorterrainfailing

      - alert: SpoorTerrainBehind
        expr: max(spoor_terrain_lag_seconds) > 120 or sum(rate(spoor_ingest_terrain_failures_total[2m])) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Terrain is being refused, or waits for minutes to be stored."
          runbook_url: docs/operations.md#spoorterrainbehind

      - alert: SpoorAnswersPartial
        expr: sum(rate(spoor_query_partial_answers_total[5m])) / sum(rate(spoor_query_answers_total[5m])) > 0.1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Over 1 in 10 answers about history lack the newest data."
          runbook_url: docs/operations.md#spooranswerspartial

      - alert: SpoorQueriesFailing
        expr: |
          sum(rate(spoor_http_requests_total{route=~"/v1/.*", route!~"/v1/(events|live)", status=~"5.."}[5m]))
            / sum(rate(spoor_http_requests_total{route=~"/v1/.*", route!~"/v1/(events|live)"}[5m])) > 0.05
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Over 1 in 20 questions about history fail."
          runbook_url: docs/operations.md#spoorqueriesfailing

  - name: spoor-live
    rules:
      - alert: SpoorLiveSlow
        expr: histogram_quantile(0.99, sum by (job, instance, le) (rate(spoor_fanout_latency_seconds_bucket{from="ingest"}[5m]))) > 1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Positions take over a second from ingest to {{ $labels.job }} at {{ $labels.instance }}."
          runbook_url: docs/operations.md#spoorliveslow

      - alert: SpoorFanoutFull
        expr: |
          sum(rate(spoor_fanout_refused_viewers_total{reason="full"}[5m])) > 0
          or sum(rate(spoor_fanout_skipped_events_total{reason="no_room"}[5m])) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Fanout has no room for more viewers or players."
          runbook_url: docs/operations.md#spoorfanoutfull

  - name: spoor-instances
    rules:
      # The second half keeps the alert firing while every ingest restarts.
      - alert: SpoorInstanceSilent
        expr: |
          (
            min by (instance_id) (spoor_instance_silence_seconds)
            or min by (instance_id) (last_over_time(spoor_instance_silence_seconds[15m]))
          ) > 300
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: "Instance {{ $labels.instance_id }} has sent nothing for over 5 minutes, and did not say that it stopped."
          runbook_url: docs/operations.md#spoorinstancesilent

      - alert: SpoorInstanceBehind
        expr: max by (instance_id) (spoor_instance_spool_age_seconds) > 60
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Events of instance {{ $labels.instance_id }} wait over a minute in its spool."
          runbook_url: docs/operations.md#spoorinstancebehind

      - alert: SpoorInstanceClockWrong
        expr: max by (instance_id) (abs(spoor_instance_clock_skew_seconds)) > 5
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "The clock of instance {{ $labels.instance_id }} is over 5 seconds off."
          runbook_url: docs/operations.md#spoorinstanceclockwrong

      - alert: SpoorInstanceDropping
        expr: max by (instance_id) (increase(spoor_instance_dropped_events_total[15m])) > 0
        labels: { severity: warning }
        annotations:
          summary: "The sender of instance {{ $labels.instance_id }} has dropped events."
          runbook_url: docs/operations.md#spoorinstancedropping

  - name: spoor-zones
    rules:
      - alert: SpoorZonesUnwatched
        expr: max(spoor_query_zones) > 0 unless on () max(spoor_alerts_zones) > 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "There are zones, but no replica of alerts watches them."
          runbook_url: docs/operations.md#spoorzonesunwatched

      - alert: SpoorAlertsLagging
        expr: max by (partition) (spoor_alerts_lag_seconds) > 60
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "The zones of partition {{ $labels.partition }} are judged over a minute late."
          runbook_url: docs/operations.md#spooralertslagging

      - alert: SpoorAlertsMissed
        expr: |
          sum(increase(spoor_alerts_missed_total[1h])) > 0
          or sum(spoor_alerts_missed_total unless spoor_alerts_missed_total offset 1h) > 0
        labels: { severity: warning }
        annotations:
          summary: "Events left their stream before the zones had judged them."
          runbook_url: docs/operations.md#spooralertsmissed

      - alert: SpoorWebhookFailing
        expr: max by (state) (spoor_webhook_troubles) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "A webhook of a zone gets no alerts ({{ $labels.state }})."
          runbook_url: docs/operations.md#spoorwebhookfailing

      - alert: SpoorAlertsDropped
        expr: sum by (reason) (increase(spoor_webhook_dropped_alerts_total[15m])) > 0
        labels: { severity: warning }
        annotations:
          summary: "Alerts were dropped before their webhook took them ({{ $labels.reason }})."
          runbook_url: docs/operations.md#spooralertsdropped
