# The chart fills in the names in capitals. docs/monitoring.md says what to do about each alert.
# All are warnings: the autoscaler goes on scaling without us.
groups:
  - name: priority-expander
    rules:
      - alert: PriorityExpanderConfigInvalid
        # With lazy validation only the replica that is called finds out.
        expr: |
          min by (namespace, job) (priority_expander_config_valid{$EXPANDER}) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The latest revision of the ConfigMap is invalid and is not in force.
          description: Run `priority-expander check --from-cluster` to see its problems.

      - alert: PriorityExpanderNotSyncing
        expr: |
          time() - priority_expander_last_sync_timestamp_seconds{$EXPANDER} > 300
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A replica cannot read from the API server.
          description: It answers from what it last read. Its log names the cause.

      - alert: PriorityExpanderRevisionsDiffer
        # A replica that sees no ConfigMap has no config_info series.
        expr: |
          count by (namespace, job) (
            count by (namespace, job, revision) (priority_expander_config_info{$EXPANDER})
          ) > 1
          or
          count by (namespace, job) (priority_expander_config_info{$EXPANDER})
            < count by (namespace, job) (priority_expander_build_info{$EXPANDER})
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Replicas see different revisions of the ConfigMap.
          description: Find the one that is behind in priority_expander_config_info, and read its log.

      - alert: PriorityExpanderCertificateExpiring
        expr: |
          priority_expander_tls_expiry_timestamp_seconds{$EXPANDER} - time() < $WARNING_DAYS * 86400
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The serving certificate is about to expire, or has.
          description: Renew it. Once it has expired, the autoscaler goes on without us.

      - alert: PriorityExpanderNotCalled
        # increase() misses a series that is born above zero: the autoscaler's at its first scale-up
        # (from 1.36), or that of a replica called before its first scrape. Hence each `or`.
        # The `up` term tells a new series from a target that is merely new to Prometheus.
        # The window for calls is the longer one, since a call comes before its scale-up.
        expr: |
          count(
            increase(cluster_autoscaler_scaled_up_nodes_total{$AUTOSCALER}[30m]) > 0
            or (
              (
                cluster_autoscaler_scaled_up_nodes_total{$AUTOSCALER} > 0
                unless cluster_autoscaler_scaled_up_nodes_total{$AUTOSCALER} offset 30m
              )
              and on (job, instance) up offset 30m == 1
            )
          )
          unless
          count(
            increase(priority_expander_request_bytes_count{$EXPANDER}[40m]) > 0
            or (
              max_over_time(priority_expander_request_bytes_count{$EXPANDER}[40m]) > 0
              unless priority_expander_request_bytes_count{$EXPANDER} offset 40m
            )
          )
        for: 5m
        labels: {severity: warning, namespace: "$NAMESPACE"}
        annotations:
          summary: The autoscaler added nodes without calling any replica.
          description: Run `priority-expander doctor`, and then `helm test`.

      - alert: PriorityExpanderRequestsRefused
        expr: |
          sum by (namespace, job, reason) (increase(priority_expander_requests_refused_total{$EXPANDER}[30m])) > 0
        labels: {severity: warning}
        annotations:
          summary: Calls were refused as {{ $labels.reason }}, so the autoscaler chose without us.
          description: For too-large, raise maxRequestBytes. Otherwise read the replica's log.

      - alert: PriorityExpanderLongFailover
        # The window bridges the pause between one hold and the next, while the class is tried again.
        expr: |
          max by (namespace, job, class) (max_over_time(priority_expander_failover_active{$EXPANDER}[20m])) == 1
        for: 80m
        labels: {severity: warning}
        annotations:
          summary: Class {{ $labels.class }} has been failing for over an hour, so scale-ups go to a lower tier.
          description: Run `priority-expander status` to see the cause, and what it has cost.

      - alert: PriorityExpanderScaleUpsWithheld
        # The autoscaler asks again on every loop for as long as the pods are pending.
        expr: |
          sum by (namespace, job) (increase(priority_expander_decisions_total{$EXPANDER, outcome="wait"}[5m])) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The policy has kept pods pending for half an hour.
          description: The ScaleUpWithheld events on the ConfigMap name the workload, or the groups in never.

      - alert: PriorityExpanderMoveBackStuck
        expr: |
          max by (namespace, job) (priority_expander_move_back_due{$EXPANDER}) == 1
          unless
          max by (namespace, job) (increase(priority_expander_moved_nodes_total{$EXPANDER}[15m])) > 0
        for: 100m
        labels: {severity: warning}
        annotations:
          summary: A better tier can grow, but no node has moved back for 100 minutes.
          description: Run `priority-expander status` to see what keeps each node, and then `priority-expander doctor`.

      - alert: PriorityExpanderPlaceholdersPaused
        expr: |
          max by (namespace, job) (priority_expander_placeholders_paused{$EXPANDER}) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Placeholders have wasted their allowance, or their nodes are not removed. They buy no more.
          description: Failover goes on. Run `priority-expander status` to see which placeholders led nowhere.

      - alert: PriorityExpanderPricesOld
        # The metric is 0 until the first prices come.
        expr: |
          time() - max by (namespace, job) (priority_expander_prices_timestamp_seconds{$EXPANDER}) > 2 * 86400
          and max by (namespace, job) (priority_expander_prices_timestamp_seconds{$EXPANDER}) != 0
          or max by (namespace, job) (priority_expander_prices_timestamp_seconds{$EXPANDER} offset 1d) == 0
          and max by (namespace, job) (priority_expander_prices_timestamp_seconds{$EXPANDER}) == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The live prices are over two days old, or have never come.
          description: Read the log of the last Job of the CronJob for prices. The old prices stay in use.

      - alert: PriorityExpanderDown
        expr: |
          absent(priority_expander_build_info{$EXPANDER})
        for: 15m
        labels: {severity: warning, namespace: "$NAMESPACE"}
        annotations:
          summary: No replica is being scraped.
          description: Check the pods, then the scrape. While none runs, the autoscaler uses its next expander.
