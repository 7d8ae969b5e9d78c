# A Prometheus rule file. For the Prometheus operator, put `groups` under a PrometheusRule's `spec`.
groups:
  - name: tfagents
    rules:
      - alert: TfagentsRunsWaiting
        expr: tfagents_pool_wait_seconds > 300
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: A run has waited five minutes for an agent of pool {{ $labels.pool }}.
      - alert: TfagentsPoolAtItsCap
        expr: tfagents_pool_limited == 1
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.field }} keeps pool {{ $labels.pool }} below its need.'
      - alert: TfagentsClusterFailing
        expr: tfagents_cluster_failing == 1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Cluster {{ $labels.cluster }} does not deliver the agents of {{ $labels.fleet }}.
      - alert: TfagentsFleetDegraded
        expr: tfagents_pool_degraded == 1
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.fleet }} is Degraded. Its condition says why.'
      - alert: TfagentsReadingStale
        expr: tfagents_pool_reading_age_seconds > 300
        labels: { severity: critical }
        annotations:
          summary: The {{ $labels.list }} of pool {{ $labels.pool }} cannot be read, so it does not scale.
      - alert: TfagentsRateLimited
        expr: sum by (organization) (rate(tfagents_hcp_requests_total{code="429"}[5m])) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Other automation is using up the rate limit in {{ $labels.organization }}.
      - alert: TfagentsTokenOld
        expr: tfagents_token_age_seconds > 100 * 86400
        labels: { severity: info }
        annotations:
          summary: The token of {{ $labels.resource }} is more than 100 days old.
      - alert: TfagentsNoLeader
        expr: absent(tfagents_workqueue_depth)
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: No provider is reconciling. Agents keep working, but nothing scales.
