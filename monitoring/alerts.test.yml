# Run with `promtool test rules monitoring/alerts.test.yml`. Series have one value a minute. The trouble starts at
# minute 20, and each alert is checked just before it is due and when it is.
rule_files: [alerts.yml]
tests:
  - name: the last replica of a service goes
    interval: 1m
    input_series:
      - series: 'up{job="spoor-ingest",instance="a"}'
        values: 1x80
      - series: 'up{job="spoor-fanout",instance="a"}'
        values: 1x80
      - series: 'up{job="spoor-fanout",instance="b"}'
        values: 0x80
      - series: 'up{job="spoor-query",instance="a"}'
        values: 1x80
      - series: 'up{job="spoor-compactor",instance="a"}'
        values: 1x19 0x60
    alert_rule_test:
      - { alertname: SpoorServiceAbsent, eval_time: 21m, exp_alerts: [] }
      - alertname: SpoorServiceAbsent
        eval_time: 22m
        exp_alerts:
          - exp_labels: { severity: critical, service: "compactor" }
            exp_annotations:
              summary: "No compactor is running."
              runbook_url: docs/operations.md#spoorserviceabsent

  - name: serve stands for all services
    interval: 1m
    input_series:
      - series: 'up{job="spoor",instance="a"}'
        values: 1x30
    alert_rule_test:
      - { alertname: SpoorServiceAbsent, eval_time: 30m, exp_alerts: [] }

  - name: a replica of Spoor stops answering, and other jobs are left alone
    interval: 1m
    input_series:
      - series: 'up{job="spoor-ingest",instance="a"}'
        values: 1x19 0x60
      - series: 'up{job="spoor-nats",instance="a"}'
        values: 0x80
    alert_rule_test:
      - { alertname: SpoorReplicaDown, eval_time: 24m, exp_alerts: [] }
      - alertname: SpoorReplicaDown
        eval_time: 25m
        exp_alerts:
          - exp_labels: { severity: warning, job: "spoor-ingest", instance: "a" }
            exp_annotations:
              summary: "spoor-ingest at a does not answer."
              runbook_url: docs/operations.md#spoorreplicadown

  - name: a replica stays unready, which a start does not
    interval: 1m
    input_series:
      - series: 'spoor_ready{job="spoor-ingest",instance="a"}'
        values: 0 0 1x17 0x60
    alert_rule_test:
      - { alertname: SpoorNotReady, eval_time: 24m, exp_alerts: [] }
      - alertname: SpoorNotReady
        eval_time: 25m
        exp_alerts:
          - exp_labels: { severity: critical, job: "spoor-ingest", instance: "a" }
            exp_annotations:
              summary: "spoor-ingest at a runs, but is not ready."
              runbook_url: docs/operations.md#spoornotready

  - name: a process restarts for the third time
    interval: 1m
    input_series:
      - series: 'spoor_start_time_seconds{job="spoor-ingest",instance="a"}'
        values: 1x9 2x4 3x4 4x20
    alert_rule_test:
      - { alertname: SpoorRestarting, eval_time: 19m, exp_alerts: [] }
      - alertname: SpoorRestarting
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning, job: "spoor-ingest", instance: "a" }
            exp_annotations:
              summary: "spoor-ingest at a keeps restarting."
              runbook_url: docs/operations.md#spoorrestarting

  - name: sockets use up the limit on files
    interval: 1m
    input_series:
      - series: 'process_open_fds{job="spoor-fanout",instance="a"}'
        values: 800x19 900x60
      - series: 'process_max_fds{job="spoor-fanout",instance="a"}'
        values: 1024x80
    alert_rule_test:
      - { alertname: SpoorFilesRunningOut, eval_time: 24m, exp_alerts: [] }
      - alertname: SpoorFilesRunningOut
        eval_time: 25m
        exp_alerts:
          - exp_labels: { severity: warning, job: "spoor-fanout", instance: "a" }
            exp_annotations:
              summary: "spoor-fanout at a is near its limit on open files."
              runbook_url: docs/operations.md#spoorfilesrunningout

  - name: connections keep making way, being refused or filling every place, which a burst does not
    interval: 1m
    input_series:
      - series: 'spoor_http_evictions_total{job="spoor-ingest",instance="a",reason="head"}'
        values: 0x4 110x14 120+9x60
      - series: 'spoor_http_refused_sockets_total{job="spoor-fanout",instance="a"}'
        values: 0x19 9+9x60
      - series: 'spoor_http_connections{job="spoor-query",instance="a"}'
        values: 159x19 160x60
      - series: 'spoor_http_max_connections{job="spoor-query",instance="a"}'
        values: 160x80
    alert_rule_test:
      - { alertname: SpoorConnectionsFull, eval_time: 24m, exp_alerts: [] }
      - alertname: SpoorConnectionsFull
        eval_time: 25m
        exp_alerts:
          - exp_labels: { severity: warning, job: "spoor-ingest", instance: "a" }
            exp_annotations:
              summary: "spoor-ingest at a has no room for more connections."
              runbook_url: docs/operations.md#spoorconnectionsfull
          - exp_labels: { severity: warning, job: "spoor-fanout", instance: "a" }
            exp_annotations:
              summary: "spoor-fanout at a has no room for more connections."
              runbook_url: docs/operations.md#spoorconnectionsfull
          - exp_labels: { severity: warning, job: "spoor-query", instance: "a" }
            exp_annotations:
              summary: "spoor-query at a has no room for more connections."
              runbook_url: docs/operations.md#spoorconnectionsfull

  - name: ingest stays short of memory, which neither a burst nor waiting terrain shows
    interval: 1m
    input_series:
      - series: 'spoor_ingest_shed_requests_total{job="spoor-ingest",instance="a",reason="memory"}'
        values: 0x4 9x14 20+9x60
      - series: 'spoor_ingest_shed_requests_total{job="spoor-ingest",instance="a",reason="terrain"}'
        values: 0+9x80
    alert_rule_test:
      - { alertname: SpoorIngestBusy, eval_time: 24m, exp_alerts: [] }
      - alertname: SpoorIngestBusy
        eval_time: 25m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: "Ingest answers 429 for want of memory, so events wait with their senders."
              runbook_url: docs/operations.md#spooringestbusy

  - name: several uploads stall, and one alone is no matter
    interval: 1m
    input_series:
      - series: 'spoor_http_timeouts_total{job="spoor-ingest",instance="a",reason="body"}'
        values: 0x14 1x4 3x60
      - series: 'spoor_http_timeouts_total{job="spoor-ingest",instance="a",reason="idle"}'
        values: 0+9x80
      - series: 'spoor_ingest_shed_requests_total{job="spoor-ingest",instance="a",reason="stalled"}'
        values: 0x19 3x60
    alert_rule_test:
      - { alertname: SpoorUploadsStalling, eval_time: 19m, exp_alerts: [] }
      - alertname: SpoorUploadsStalling
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: "Posts of events stall on their way, and get 408."
              runbook_url: docs/operations.md#spooruploadsstalling

  - name: NATS keeps refusing, which an election does not
    interval: 1m
    input_series:
      - series: 'spoor_ingest_publish_failures_total{job="spoor-ingest",instance="a",reason="unavailable"}'
        values: 0x4 9x14 20+9x60
    alert_rule_test:
      - { alertname: SpoorIngestRefusing, eval_time: 24m, exp_alerts: [] }
      - alertname: SpoorIngestRefusing
        eval_time: 25m
        exp_alerts:
          - exp_labels: { severity: critical, reason: "unavailable" }
            exp_annotations:
              summary: "Ingest answers 503 (unavailable), so events wait with their senders."
              runbook_url: docs/operations.md#spooringestrefusing

  - name: acknowledgements become slow
    interval: 1m
    input_series:
      - series: 'spoor_ingest_publish_duration_seconds_bucket{job="spoor-ingest",instance="a",le="1"}'
        values: 0+100x19 1900x60
      - series: 'spoor_ingest_publish_duration_seconds_bucket{job="spoor-ingest",instance="a",le="2.5"}'
        values: 0+100x80
      - series: 'spoor_ingest_publish_duration_seconds_bucket{job="spoor-ingest",instance="a",le="+Inf"}'
        values: 0+100x80
    alert_rule_test:
      - { alertname: SpoorIngestSlow, eval_time: 29m, exp_alerts: [] }
      - alertname: SpoorIngestSlow
        eval_time: 30m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: "NATS takes over a second to acknowledge events."
              runbook_url: docs/operations.md#spooringestslow

  - name: many events are rejected, and a few for another reason
    interval: 1m
    input_series:
      - series: 'spoor_ingest_events_accepted_total{job="spoor-ingest",instance="a"}'
        values: 0+1000x80
      - series: 'spoor_ingest_events_rejected_total{job="spoor-ingest",instance="a",reason="malformed"}'
        values: 0+1x80
      - series: 'spoor_ingest_events_rejected_total{job="spoor-ingest",instance="a",reason="clock_ahead"}'
        values: 0x19 500+500x60
    alert_rule_test:
      - { alertname: SpoorEventsRejected, eval_time: 29m, exp_alerts: [] }
      - alertname: SpoorEventsRejected
        eval_time: 30m
        exp_alerts:
          - exp_labels: { severity: warning, reason: "clock_ahead" }
            exp_annotations:
              summary: "Ingest rejects over 1 in 100 events as clock_ahead."
              runbook_url: docs/operations.md#spooreventsrejected

  - name: a sender retries with an expired token, and visitors have none
    interval: 1m
    input_series:
      - series: 'spoor_access_refusals_total{job="spoor-ingest",instance="a",reason="expired"}'
        values: 0x19 2+2x60
      - series: 'spoor_access_refusals_total{job="spoor-query",instance="a",reason="missing"}'
        values: 0+9x80
    alert_rule_test:
      - { alertname: SpoorTokensRefused, eval_time: 34m, exp_alerts: [] }
      - alertname: SpoorTokensRefused
        eval_time: 35m
        exp_alerts:
          - exp_labels: { severity: warning, reason: "expired" }
            exp_annotations:
              summary: "Someone keeps presenting a token that is refused (expired)."
              runbook_url: docs/operations.md#spoortokensrefused

  - name: a stream fills past the half at which the compactor empties it
    interval: 1m
    input_series:
      - series: 'spoor_stream_fill_ratio{job="spoor-compactor",instance="a",partition="3"}'
        values: 0.52x19 0.7x60
      - series: 'spoor_stream_fill_ratio{job="spoor-compactor",instance="b",partition="3"}'
        values: 0x80
    alert_rule_test:
      - { alertname: SpoorStreamFilling, eval_time: 21m, exp_alerts: [] }
      - alertname: SpoorStreamFilling
        eval_time: 22m
        exp_alerts:
          - exp_labels: { severity: critical, partition: "3" }
            exp_annotations:
              summary: "The stream of partition 3 is over 60% full."
              runbook_url: docs/operations.md#spoorstreamfilling

  - name: the first gap is found
    interval: 1m
    input_series:
      - series: 'spoor_compactor_stream_gaps_total{job="spoor-compactor",instance="a"}'
        values: 0x19 1x60
    alert_rule_test:
      - { alertname: SpoorStreamGap, eval_time: 19m, exp_alerts: [] }
      - alertname: SpoorStreamGap
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: "Acknowledged events went missing from a stream before they were stored."
              runbook_url: docs/operations.md#spoorstreamgap

  - name: a new compactor finds a gap before its first scrape
    interval: 1m
    input_series:
      - series: 'spoor_compactor_stream_gaps_total{job="spoor-compactor",instance="a"}'
        values: _x20 1x60
    alert_rule_test:
      - { alertname: SpoorStreamGap, eval_time: 19m, exp_alerts: [] }
      - alertname: SpoorStreamGap
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: "Acknowledged events went missing from a stream before they were stored."
              runbook_url: docs/operations.md#spoorstreamgap

  - name: nobody takes a partition over, which a handover does
    interval: 1m
    input_series:
      - series: 'spoor_compactor_owned{job="spoor-compactor",instance="a",partition="3"}'
        values: 1x9 0x70
      - series: 'spoor_compactor_owned{job="spoor-compactor",instance="b",partition="3"}'
        values: 0x10 1x8 0x60
    alert_rule_test:
      - { alertname: SpoorPartitionUnowned, eval_time: 21m, exp_alerts: [] }
      - alertname: SpoorPartitionUnowned
        eval_time: 22m
        exp_alerts:
          - exp_labels: { severity: critical, partition: "3" }
            exp_annotations:
              summary: "No compactor owns partition 3."
              runbook_url: docs/operations.md#spoorpartitionunowned

  - name: the owner falls behind
    interval: 1m
    input_series:
      - series: 'spoor_compactor_lag_seconds{job="spoor-compactor",instance="a",partition="3"}'
        values: 1x19 90x60
      - series: 'spoor_compactor_lag_seconds{job="spoor-compactor",instance="b",partition="3"}'
        values: 0x80
    alert_rule_test:
      - { alertname: SpoorCompactorLagging, eval_time: 24m, exp_alerts: [] }
      - alertname: SpoorCompactorLagging
        eval_time: 25m
        exp_alerts:
          - exp_labels: { severity: warning, partition: "3" }
            exp_annotations:
              summary: "The compactor of partition 3 is over a minute behind."
              runbook_url: docs/operations.md#spoorcompactorlagging

  - name: a compactor meets a newer batch
    interval: 1m
    input_series:
      - series: 'spoor_compactor_halted{job="spoor-compactor",instance="a",partition="3"}'
        values: 0x19 1x60
      - series: 'spoor_fanout_stopped_partitions{job="spoor-fanout",instance="a"}'
        values: 0x80
    alert_rule_test:
      - { alertname: SpoorUpgradeNeeded, eval_time: 20m, exp_alerts: [] }
      - alertname: SpoorUpgradeNeeded
        eval_time: 21m
        exp_alerts:
          - exp_labels: { severity: critical, job: "spoor-compactor", instance: "a" }
            exp_annotations:
              summary: "spoor-compactor at a has stopped at a batch from a newer Spoor."
              runbook_url: docs/operations.md#spoorupgradeneeded

  - name: writes fail, while reads only rarely do
    interval: 1m
    input_series:
      - series: 'spoor_store_requests_total{job="spoor-compactor",instance="a",action="write"}'
        values: 0+100x80
      - series: 'spoor_store_requests_total{job="spoor-compactor",instance="a",action="read"}'
        values: 0+100x80
      - series: 'spoor_store_errors_total{job="spoor-compactor",instance="a",action="write"}'
        values: 0x19 100+100x60
      - series: 'spoor_store_errors_total{job="spoor-compactor",instance="a",action="read"}'
        values: 0+1x80
    alert_rule_test:
      - { alertname: SpoorStoreFailing, eval_time: 24m, exp_alerts: [] }
      - alertname: SpoorStoreFailing
        eval_time: 25m
        exp_alerts:
          - exp_labels: { severity: critical, job: "spoor-compactor", action: "write" }
            exp_annotations:
              summary: "The store fails to write for spoor-compactor."
              runbook_url: docs/operations.md#spoorstorefailing

  - name: the first damaged object is met
    interval: 1m
    input_series:
      - series: 'spoor_store_unreadable_objects_total{job="spoor-query",instance="a"}'
        values: 0x19 1x60
    alert_rule_test:
      - { alertname: SpoorObjectUnreadable, eval_time: 19m, exp_alerts: [] }
      - alertname: SpoorObjectUnreadable
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: critical, job: "spoor-query" }
            exp_annotations:
              summary: "spoor-query has met an object in the store that it cannot read."
              runbook_url: docs/operations.md#spoorobjectunreadable

  - name: upkeep fails again and again, and not just once
    interval: 1m
    input_series:
      - series: 'spoor_compactor_upkeep_errors_total{job="spoor-compactor",instance="a"}'
        values: 0 1x18 2+1x60
    alert_rule_test:
      - { alertname: SpoorUpkeepFailing, eval_time: 49m, exp_alerts: [] }
      - alertname: SpoorUpkeepFailing
        eval_time: 50m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: "Merging, retention or clean-up keeps failing."
              runbook_url: docs/operations.md#spoorupkeepfailing

  - name: answers stay partial
    interval: 1m
    input_series:
      - series: 'spoor_query_answers_total{job="spoor-query",instance="a"}'
        values: 0+10x80
      - series: 'spoor_query_partial_answers_total{job="spoor-query",instance="a"}'
        values: 0x19 10+10x60
    alert_rule_test:
      - { alertname: SpoorAnswersPartial, eval_time: 29m, exp_alerts: [] }
      - alertname: SpoorAnswersPartial
        eval_time: 30m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: "Over 1 in 10 answers about history lack the newest data."
              runbook_url: docs/operations.md#spooranswerspartial

  - name: questions fail, and probes and ingest do not count
    interval: 1m
    input_series:
      - series: 'spoor_http_requests_total{job="spoor-query",instance="a",route="/v1/paths",status="200"}'
        values: 0+10x80
      - series: 'spoor_http_requests_total{job="spoor-query",instance="a",route="/v1/paths",status="503"}'
        values: 0x19 10+10x60
      - series: 'spoor_http_requests_total{job="spoor-query",instance="a",route="/readyz",status="503"}'
        values: 0+50x80
      - series: 'spoor_http_requests_total{job="spoor-ingest",instance="a",route="/v1/events",status="503"}'
        values: 0+50x80
    alert_rule_test:
      - { alertname: SpoorQueriesFailing, eval_time: 29m, exp_alerts: [] }
      - alertname: SpoorQueriesFailing
        eval_time: 30m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: "Over 1 in 20 questions about history fail."
              runbook_url: docs/operations.md#spoorqueriesfailing

  - name: a fanout falls behind
    interval: 1m
    input_series:
      - series: 'spoor_fanout_latency_seconds_bucket{job="spoor-fanout",instance="a",from="ingest",le="1"}'
        values: 0+100x19 1900x60
      - series: 'spoor_fanout_latency_seconds_bucket{job="spoor-fanout",instance="a",from="ingest",le="2.5"}'
        values: 0+100x80
      - series: 'spoor_fanout_latency_seconds_bucket{job="spoor-fanout",instance="a",from="ingest",le="+Inf"}'
        values: 0+100x80
    alert_rule_test:
      - { alertname: SpoorLiveSlow, eval_time: 29m, exp_alerts: [] }
      - alertname: SpoorLiveSlow
        eval_time: 30m
        exp_alerts:
          - exp_labels: { severity: warning, job: "spoor-fanout", instance: "a" }
            exp_annotations:
              summary: "Positions take over a second from ingest to spoor-fanout at a."
              runbook_url: docs/operations.md#spoorliveslow

  - name: viewers are turned away
    interval: 1m
    input_series:
      - series: 'spoor_fanout_refused_viewers_total{job="spoor-fanout",instance="a",reason="full"}'
        values: 0x19 3+3x60
      - series: 'spoor_fanout_refused_viewers_total{job="spoor-fanout",instance="a",reason="starting"}'
        values: 0+3x80
    alert_rule_test:
      - { alertname: SpoorFanoutFull, eval_time: 29m, exp_alerts: [] }
      - alertname: SpoorFanoutFull
        eval_time: 30m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: "Fanout has no room for more viewers or players."
              runbook_url: docs/operations.md#spoorfanoutfull

  - name: no ingest has heard an instance, while one has heard another
    interval: 1m
    input_series:
      - series: 'spoor_instance_silence_seconds{job="spoor-ingest",instance="a",instance_id="7"}'
        values: 0x14 60+60x60
      - series: 'spoor_instance_silence_seconds{job="spoor-ingest",instance="a",instance_id="8"}'
        values: 900x80
      - series: 'spoor_instance_silence_seconds{job="spoor-ingest",instance="b",instance_id="8"}'
        values: 1x80
    alert_rule_test:
      - { alertname: SpoorInstanceSilent, eval_time: 20m, exp_alerts: [] }
      - alertname: SpoorInstanceSilent
        eval_time: 21m
        exp_alerts:
          - exp_labels: { severity: warning, instance_id: "7" }
            exp_annotations:
              summary: "Instance 7 has sent nothing for over 5 minutes, and did not say that it stopped."
              runbook_url: docs/operations.md#spoorinstancesilent

  - name: an instance stays silent through a restart, until it is dismissed
    interval: 1m
    input_series:
      - series: 'spoor_instance_silence_seconds{job="spoor-ingest",instance="old",instance_id="7"}'
        values: 600+60x9 stale
      - series: 'spoor_instance_silence_seconds{job="spoor-ingest",instance="new",instance_id="7"}'
        values: _x14 1440+60x4 0x5
    alert_rule_test:
      - alertname: SpoorInstanceSilent
        eval_time: 13m
        exp_alerts: &silent
          - exp_labels: { severity: warning, instance_id: "7" }
            exp_annotations:
              summary: "Instance 7 has sent nothing for over 5 minutes, and did not say that it stopped."
              runbook_url: docs/operations.md#spoorinstancesilent
      - { alertname: SpoorInstanceSilent, eval_time: 14m, exp_alerts: *silent }
      - { alertname: SpoorInstanceSilent, eval_time: 20m, exp_alerts: [] }

  - name: a spool does not drain
    interval: 1m
    input_series:
      - series: 'spoor_instance_spool_age_seconds{job="spoor-ingest",instance="a",instance_id="7"}'
        values: 0.2x19 120x60
    alert_rule_test:
      - { alertname: SpoorInstanceBehind, eval_time: 29m, exp_alerts: [] }
      - alertname: SpoorInstanceBehind
        eval_time: 30m
        exp_alerts:
          - exp_labels: { severity: warning, instance_id: "7" }
            exp_annotations:
              summary: "Events of instance 7 wait over a minute in its spool."
              runbook_url: docs/operations.md#spoorinstancebehind

  - name: a host's clock is slow
    interval: 1m
    input_series:
      - series: 'spoor_instance_clock_skew_seconds{job="spoor-ingest",instance="a",instance_id="7"}'
        values: -0.2x19 -90x60
    alert_rule_test:
      - { alertname: SpoorInstanceClockWrong, eval_time: 29m, exp_alerts: [] }
      - alertname: SpoorInstanceClockWrong
        eval_time: 30m
        exp_alerts:
          - exp_labels: { severity: warning, instance_id: "7" }
            exp_annotations:
              summary: "The clock of instance 7 is over 5 seconds off."
              runbook_url: docs/operations.md#spoorinstanceclockwrong

  - name: a sender reports its first drop
    interval: 1m
    input_series:
      - series: 'spoor_instance_dropped_events_total{job="spoor-ingest",instance="a",instance_id="7"}'
        values: 0x19 1x60
    alert_rule_test:
      - { alertname: SpoorInstanceDropping, eval_time: 19m, exp_alerts: [] }
      - alertname: SpoorInstanceDropping
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning, instance_id: "7" }
            exp_annotations:
              summary: "The sender of instance 7 has dropped events."
              runbook_url: docs/operations.md#spoorinstancedropping

  - name: terrain is stuck, and later refused
    interval: 1m
    input_series:
      - series: 'spoor_terrain_lag_seconds{job="spoor-compactor",instance="a",partition="3"}'
        values: 10x9 60+60x19 0x60
      - series: 'spoor_ingest_terrain_failures_total{job="spoor-ingest",instance="a"}'
        values: 0x49 1+1x30
    alert_rule_test:
      - { alertname: SpoorTerrainBehind, eval_time: 20m, exp_alerts: [] }
      - alertname: SpoorTerrainBehind
        eval_time: 25m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: "Terrain is being refused, or waits for minutes to be stored."
              runbook_url: docs/operations.md#spoorterrainbehind
      - { alertname: SpoorTerrainBehind, eval_time: 45m, exp_alerts: [] }
      - alertname: SpoorTerrainBehind
        eval_time: 65m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: "Terrain is being refused, or waits for minutes to be stored."
              runbook_url: docs/operations.md#spoorterrainbehind

  - name: a NATS server goes with its exporter, and another without
    interval: 1m
    input_series:
      - series: 'up{job="nats",instance="a"}'
        values: 1x19 0x60
      - series: 'gnatsd_varz_connections{job="nats",instance="a"}'
        values: 4x19 stale
      - series: 'up{job="nats",instance="b"}'
        values: 1x80
      - series: 'gnatsd_varz_connections{job="nats",instance="b"}'
        values: 4x19 stale
      - series: 'up{job="nats",instance="c"}'
        values: 1x80
      - series: 'gnatsd_varz_connections{job="nats",instance="c"}'
        values: 4x80
    alert_rule_test:
      - { alertname: SpoorNatsDown, eval_time: 21m, exp_alerts: [] }
      - alertname: SpoorNatsDown
        eval_time: 22m
        exp_alerts:
          - exp_labels: { severity: critical, job: nats, instance: a }
            exp_annotations:
              summary: "The NATS server behind a does not answer."
              runbook_url: docs/operations.md#spoornatsdown
          - exp_labels: { severity: critical, job: nats, instance: b }
            exp_annotations:
              summary: "The NATS server behind b does not answer."
              runbook_url: docs/operations.md#spoornatsdown

  - name: purges fail again and again, and not just once
    interval: 1m
    input_series:
      - series: 'spoor_compactor_purge_failures_total{job="spoor-compactor",instance="a"}'
        values: 0 1x18 2+1x60
    alert_rule_test:
      - { alertname: SpoorPurgeFailing, eval_time: 29m, exp_alerts: [] }
      - alertname: SpoorPurgeFailing
        eval_time: 30m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: "A stream cannot be purged of what is stored."
              runbook_url: docs/operations.md#spoorpurgefailing

  - name: the store is refused
    interval: 1m
    input_series:
      - series: 'spoor_store_refused{job="spoor-compactor",instance="a"}'
        values: 0x19 1x60
    alert_rule_test:
      - { alertname: SpoorStoreRefused, eval_time: 20m, exp_alerts: [] }
      - alertname: SpoorStoreRefused
        eval_time: 21m
        exp_alerts:
          - exp_labels: { severity: critical, job: spoor-compactor, instance: a }
            exp_annotations:
              summary: "spoor-compactor at a refuses its store, so events wait in NATS."
              runbook_url: docs/operations.md#spoorstorerefused

  - name: rounds of terrain fail again and again, and not just once
    interval: 1m
    input_series:
      - series: 'spoor_terrain_failed_rounds_total{job="spoor-compactor",instance="a"}'
        values: 0 1x18 2+1x60
    alert_rule_test:
      - { alertname: SpoorTerrainFailing, eval_time: 29m, exp_alerts: [] }
      - alertname: SpoorTerrainFailing
        eval_time: 30m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: "Terrain cannot be read or stored."
              runbook_url: docs/operations.md#spoorterrainfailing

  - name: the last replica of alerts goes, which matters only while there are zones
    interval: 1m
    input_series:
      - series: 'spoor_query_zones{job="spoor-query",instance="a"}'
        values: 0x9 2x70
      - series: 'spoor_alerts_zones{job="spoor-alerts",instance="a"}'
        values: _x10 2x9 stale
    alert_rule_test:
      - { alertname: SpoorZonesUnwatched, eval_time: 9m, exp_alerts: [] }
      - { alertname: SpoorZonesUnwatched, eval_time: 24m, exp_alerts: [] }
      - alertname: SpoorZonesUnwatched
        eval_time: 25m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: "There are zones, but no replica of alerts watches them."
              runbook_url: docs/operations.md#spoorzonesunwatched

  - name: the zones of a partition are judged late
    interval: 1m
    input_series:
      - series: 'spoor_alerts_lag_seconds{job="spoor-alerts",instance="a",partition="3"}'
        values: 60x19 61x60
    alert_rule_test:
      - { alertname: SpoorAlertsLagging, eval_time: 24m, exp_alerts: [] }
      - alertname: SpoorAlertsLagging
        eval_time: 25m
        exp_alerts:
          - exp_labels: { severity: warning, partition: "3" }
            exp_annotations:
              summary: "The zones of partition 3 are judged over a minute late."
              runbook_url: docs/operations.md#spooralertslagging

  - name: a replica of alerts finds at its start that it has missed events
    interval: 1m
    input_series:
      - series: 'spoor_alerts_missed_total{job="spoor-alerts",instance="a"}'
        values: _x20 7x60
    alert_rule_test:
      - { alertname: SpoorAlertsMissed, eval_time: 19m, exp_alerts: [] }
      - alertname: SpoorAlertsMissed
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: "Events left their stream before the zones had judged them."
              runbook_url: docs/operations.md#spooralertsmissed

  - name: a webhook is given up, and another fails only for a moment
    interval: 1m
    input_series:
      - series: 'spoor_webhook_troubles{job="spoor-alerts",instance="a",state="failing"}'
        values: 0x4 1x2 0x70
      - series: 'spoor_webhook_troubles{job="spoor-alerts",instance="a",state="given_up"}'
        values: 0x19 1x60
    alert_rule_test:
      - { alertname: SpoorWebhookFailing, eval_time: 24m, exp_alerts: [] }
      - alertname: SpoorWebhookFailing
        eval_time: 25m
        exp_alerts:
          - exp_labels: { severity: warning, state: given_up }
            exp_annotations:
              summary: "A webhook of a zone gets no alerts (given_up)."
              runbook_url: docs/operations.md#spoorwebhookfailing

  - name: alerts grow too old for their webhook
    interval: 1m
    input_series:
      - series: 'spoor_webhook_dropped_alerts_total{job="spoor-alerts",instance="a",reason="too_old"}'
        values: 0x19 3x60
    alert_rule_test:
      - { alertname: SpoorAlertsDropped, eval_time: 19m, exp_alerts: [] }
      - alertname: SpoorAlertsDropped
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning, reason: too_old }
            exp_annotations:
              summary: "Alerts were dropped before their webhook took them (too_old)."
              runbook_url: docs/operations.md#spooralertsdropped
