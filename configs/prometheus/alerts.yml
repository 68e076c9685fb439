groups:
  - name: bobbin
    rules:
      - alert: BobbinNoLeader
        expr: absent(bobbin_raft_leader == 1)
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No resource manager leads, so no job starts or commits. A majority must be up.

      - alert: BobbinResourceManagerDown
        expr: up{job="bobbin-resourcemanager"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The resource manager at {{ $labels.instance }} does not answer.

      - alert: BobbinNodeLost
        expr: max(bobbin_nodes{state="lost"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Nodes are lost. "bobbin node -list -all" names them.

      - alert: BobbinJobsStuck
        # A busy cluster always has jobs that wait. In a stuck one, none ends.
        expr: max(bobbin_applications_waiting) > 0 and sum(increase(bobbin_applications_finished_total[15m])) == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Jobs wait and none ends. "bobbin job -status ID" says why.

      - alert: BobbinFailuresRising
        expr: |
          sum(increase(bobbin_applications_finished_total{outcome="failed"}[30m])) >= 3
          and sum(increase(bobbin_applications_finished_total{outcome="failed"}[30m]))
            > 0.2 * sum(increase(bobbin_applications_finished_total[30m]))
        labels: {severity: warning}
        annotations:
          summary: Over a fifth of the last half hour's applications failed.

      - alert: BobbinNightlyJobMissing
        # The look back covers a job that has left the cluster's history.
        expr: time() - max by (name) (max_over_time(bobbin_job_last_success_timestamp_seconds{name=~"nightly.*"}[7d])) > 26 * 3600
        labels: {severity: warning}
        annotations:
          summary: The job {{ $labels.name }} has not succeeded for over 26 hours.

      - alert: BobbinDiskFilling
        expr: predict_linear(bobbin_node_disk_free_bytes[1h], 4 * 3600) < 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: At this rate the disk of {{ $labels.node }} is full within four hours.

      - alert: BobbinDiskUnhealthy
        expr: bobbin_node_disk_healthy == 0 and on (node) bobbin_node_healthy == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The node {{ $labels.node }} goes on without {{ $labels.dir }}. "bobbin node -status" says why.

      - alert: BobbinNodeUnhealthy
        expr: bobbin_node_healthy == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The node {{ $labels.node }} takes no containers. "bobbin node -status" says why.

      - alert: BobbinCertificateExpiring
        expr: min(bobbin_certificate_expiry_timestamp_seconds) - time() < 30 * 86400
        labels: {severity: critical}
        annotations:
          summary: The cluster's certificates expire within 30 days.

      - alert: BobbinTokenExpiring
        expr: min by (role) (bobbin_token_expiry_timestamp_seconds) - time() < 7 * 86400
        labels: {severity: info}
        annotations:
          summary: A {{ $labels.role }} token expires within a week. See "bobbin token list".
