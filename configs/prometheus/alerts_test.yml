# For "promtool test rules". Each alert is quiet first, and then fires.
rule_files: [alerts.yml]

tests:
  - interval: 1m
    input_series:
      - {series: 'bobbin_raft_leader{instance="a"}', values: 1x9 0x10}
      - {series: 'bobbin_raft_leader{instance="b"}', values: 0x20}
    alert_rule_test:
      - {alertname: BobbinNoLeader, eval_time: 9m}
      - alertname: BobbinNoLeader
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No resource manager leads, so no job starts or commits. A majority must be up.

  - interval: 1m
    input_series:
      - {series: 'up{job="bobbin-resourcemanager",instance="a:8088"}', values: 1x9 0x10}
    alert_rule_test:
      - {alertname: BobbinResourceManagerDown, eval_time: 12m}
      - alertname: BobbinResourceManagerDown
        eval_time: 17m
        exp_alerts:
          - exp_labels: {severity: warning, job: bobbin-resourcemanager, instance: "a:8088"}
            exp_annotations:
              summary: The resource manager at a:8088 does not answer.

  - interval: 1m
    input_series:
      - {series: 'bobbin_nodes{state="lost"}', values: 0x9 1x10}
      - {series: 'bobbin_nodes{state="shutdown"}', values: 2x20}
    alert_rule_test:
      - {alertname: BobbinNodeLost, eval_time: 12m}
      - alertname: BobbinNodeLost
        eval_time: 17m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Nodes are lost. "bobbin node -list -all" names them.

  - interval: 1m
    input_series:
      - {series: 'bobbin_applications_waiting', values: 3x90}
      - {series: 'bobbin_applications_finished_total{outcome="succeeded"}', values: 0+1x40 40x50}
    alert_rule_test:
      - {alertname: BobbinJobsStuck, eval_time: 40m}
      - alertname: BobbinJobsStuck
        eval_time: 80m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Jobs wait and none ends. "bobbin job -status ID" says why.

  - interval: 1m
    input_series:
      - {series: 'bobbin_applications_finished_total{outcome="succeeded"}', values: 0+10x80}
      - {series: 'bobbin_applications_finished_total{outcome="failed"}', values: 0+1x40 45+5x40}
    alert_rule_test:
      - {alertname: BobbinFailuresRising, eval_time: 40m}
      - alertname: BobbinFailuresRising
        eval_time: 75m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Over a fifth of the last half hour's applications failed.

  - interval: 1m
    input_series:
      - {series: 'bobbin_job_last_success_timestamp_seconds{name="nightly-sessions"}', values: 0x60}
      - {series: 'bobbin_job_last_success_timestamp_seconds{name="wordcount"}', values: 0x60}
    alert_rule_test:
      - {alertname: BobbinNightlyJobMissing, eval_time: 25h}
      - alertname: BobbinNightlyJobMissing
        eval_time: 27h
        exp_alerts:
          - exp_labels: {severity: warning, name: nightly-sessions}
            exp_annotations:
              summary: The job nightly-sessions has not succeeded for over 26 hours.

  - interval: 1m
    input_series:
      - {series: 'bobbin_node_disk_free_bytes{node="a:8041"}', values: 2000x60 2000-10x120}
    alert_rule_test:
      - {alertname: BobbinDiskFilling, eval_time: 60m}
      - alertname: BobbinDiskFilling
        eval_time: 160m
        exp_alerts:
          - exp_labels: {severity: warning, node: "a:8041"}
            exp_annotations:
              summary: At this rate the disk of a:8041 is full within four hours.

  - interval: 1m
    input_series:
      - {series: 'bobbin_node_healthy{node="a:8041"}', values: 1x9 0x10}
      - {series: 'bobbin_node_disk_healthy{node="a:8041", dir="/disk2"}', values: 0x20}
    alert_rule_test:
      - alertname: BobbinDiskUnhealthy
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: warning, node: "a:8041", dir: /disk2}
            exp_annotations:
              summary: The node a:8041 goes on without /disk2. "bobbin node -status" says why.
      - {alertname: BobbinDiskUnhealthy, eval_time: 17m}
      - {alertname: BobbinNodeUnhealthy, eval_time: 12m}
      - alertname: BobbinNodeUnhealthy
        eval_time: 17m
        exp_alerts:
          - exp_labels: {severity: warning, node: "a:8041"}
            exp_annotations:
              summary: The node a:8041 takes no containers. "bobbin node -status" says why.

  - interval: 1m
    input_series:
      - {series: 'bobbin_certificate_expiry_timestamp_seconds', values: 2592600x20}
    alert_rule_test:
      - {alertname: BobbinCertificateExpiring, eval_time: 5m}
      - alertname: BobbinCertificateExpiring
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: The cluster's certificates expire within 30 days.

  - interval: 1m
    input_series:
      - {series: 'bobbin_token_expiry_timestamp_seconds{role="user"}', values: 605400x20}
    alert_rule_test:
      - {alertname: BobbinTokenExpiring, eval_time: 5m}
      - alertname: BobbinTokenExpiring
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: info, role: user}
            exp_annotations:
              summary: A user token expires within a week. See "bobbin token list".
