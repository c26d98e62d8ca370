# promtool test rules alerts.test.yml
rule_files: [alerts.yml]
tests:
  - name: two replicas that report one old queue raise one alert
    interval: 1m
    input_series:
      - { series: 'hostler_queue_age_seconds{pool="linux",instance="a"}', values: 0+60x30 }
      - { series: 'hostler_queue_age_seconds{pool="linux",instance="b"}', values: 0+60x30 }
      - { series: 'hostler_queue_age_seconds{pool="gpu",instance="a"}', values: 30x30 }
    alert_rule_test:
      - { alertname: HostlerQueueOld, eval_time: 15m }
      - alertname: HostlerQueueOld
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: critical, pool: linux }
            exp_annotations:
              summary: A job has waited 20m 0s for pool linux.
              runbook: the-queue-is-growing

  - name: housekeeping is overdue only when no replica has finished a pass
    interval: 1m
    input_series:
      - { series: 'hostler_housekeeping_timestamp_seconds{instance="a"}', values: 0x60 }
      - { series: 'hostler_housekeeping_timestamp_seconds{instance="b"}', values: 0+60x60 }
    alert_rule_test:
      - { alertname: HostlerHousekeepingOverdue, eval_time: 60m }

  - name: housekeeping that stops is noticed within the hour
    interval: 1m
    input_series:
      - { series: hostler_housekeeping_timestamp_seconds, values: 0+60x10 600x60 }
    alert_rule_test:
      - { alertname: HostlerHousekeepingOverdue, eval_time: 40m }
      - alertname: HostlerHousekeepingOverdue
        eval_time: 60m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: Housekeeping has not finished a pass, so stray resources stay.
              runbook: housekeeping-is-overdue-or-parameters-pile-up

  - name: parameters are not counted once for each replica
    interval: 1m
    input_series:
      - { series: 'hostler_ssm_parameters{instance="a"}', values: 5000 8000 }
      - { series: 'hostler_ssm_parameters{instance="b"}', values: 5000 8000 }
    alert_rule_test:
      - { alertname: HostlerParametersNearLimit, eval_time: 0m }
      - alertname: HostlerParametersNearLimit
        eval_time: 1m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: Hostler holds 8000 SSM parameters. No runner starts once the account has 10,000.
              runbook: housekeeping-is-overdue-or-parameters-pile-up

  - name: trouble that lasts is reported, and a blip is not
    interval: 1m
    input_series:
      - { series: 'hostler_pool_healthy{pool="linux"}', values: 1 0x40 }
      - { series: 'hostler_pool_healthy{pool="gpu"}', values: 1x33 0x7 }
      - { series: hostler_parked_messages, values: 0 2x40 }
      - { series: 'hostler_reconciler_slowed{account="acme"}', values: 0 1x40 }
    alert_rule_test:
      - { alertname: HostlerReconcilerSlowed, eval_time: 20m }
      - alertname: HostlerPoolUnhealthy
        eval_time: 35m
        exp_alerts:
          - exp_labels: { severity: critical, pool: linux }
            exp_annotations:
              summary: Pool linux cannot bring machines up.
              runbook: a-pool-is-unhealthy
      - alertname: HostlerMessagesParked
        eval_time: 35m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: "Messages that could not be handled: 2."
              runbook: messages-are-parked
      - alertname: HostlerReconcilerSlowed
        eval_time: 35m
        exp_alerts:
          - exp_labels: { severity: warning, account: acme }
            exp_annotations:
              summary: Polling of acme is slowed, so missed jobs are found late.
              runbook: a-rate-limit

  - name: a concern that blocks jobs is critical, any other is a warning, and a blip is neither
    interval: 1m
    input_series:
      - { series: 'hostler_concerns{cause="aws_denied",instance="a"}', values: 1x30 }
      - { series: 'hostler_concerns{cause="aws_denied",instance="b"}', values: 2x30 }
      - { series: 'hostler_concerns{cause="bad_signature",instance="a"}', values: 1x30 }
      - { series: 'hostler_concerns{cause="database",instance="a"}', values: _x17 1 1 stale }
    alert_rule_test:
      - { alertname: HostlerBlocked, eval_time: 4m }
      - { alertname: HostlerConcern, eval_time: 14m }
      - alertname: HostlerBlocked
        eval_time: 23m
        exp_alerts:
          - exp_labels: { severity: critical, cause: aws_denied }
            exp_annotations:
              summary: Jobs are held up by aws_denied. `hostler status` has the details and the remedy.
              runbook: concerns
      - alertname: HostlerConcern
        eval_time: 23m
        exp_alerts:
          - exp_labels: { severity: warning, cause: bad_signature }
            exp_annotations:
              summary: "A failure lasts: bad_signature. `hostler status` has the details and the remedy."
              runbook: concerns

  - name: a budget at risk is a concern, and one that is spent has an alert of its own
    interval: 1m
    input_series:
      - { series: 'hostler_concerns{cause="budget",instance="a"}', values: 1x40 }
      - { series: 'hostler_month_usd{kind="budget",instance="a"}', values: 9000x40 }
      - { series: 'hostler_month_usd{kind="budget",instance="b"}', values: 9000x40 }
      - { series: 'hostler_month_usd{kind="spent",instance="a"}', values: 8000x20 9100x20 }
      - { series: 'hostler_month_usd{kind="spent",instance="b"}', values: 8000x20 9100x20 }
    alert_rule_test:
      - { alertname: HostlerOverBudget, eval_time: 20m }
      - alertname: HostlerConcern
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning, cause: budget }
            exp_annotations:
              summary: "A failure lasts: budget. `hostler status` has the details and the remedy."
              runbook: concerns
      - alertname: HostlerOverBudget
        eval_time: 30m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: This month has cost $9100, which is over its budget. No job is stopped.
              runbook: concerns
