groups:
  - name: woodward
    rules:
      # For `serve`. A `run` ends by itself, so leave this rule out where that is all there is.
      - alert: WoodwardDown
        expr: max by (job) (up{job="woodward"}) == 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: No coordinator answers
          description: Nothing starts or lands. Start `woodward serve`; if it runs, check the token that Prometheus sends.

      - alert: WoodwardNeedsPerson
        expr: max by (project) (woodward_tickets{status="needs_human"}) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $value }} tickets of {{ $labels.project }} wait for a person"
          description: "`woodward report` lists them, each with the command that frees it."

      - alert: WoodwardBlocked
        expr: max by (project) (woodward_tickets{status="blocked"}) > 0
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: "{{ $value }} tickets of {{ $labels.project }} are blocked"
          description: A pause, a budget, a provider, the checkout or the target holds them up. `woodward status` says which.

      - alert: WoodwardBudgetNearlySpent
        expr: >-
          max by (project) (woodward_budget_spent_usd / woodward_budget_limit_usd) > 0.9
          or max by (project) (woodward_budget_spent_tokens / woodward_budget_limit_tokens) > 0.9
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.project }} has spent {{ $value | humanizePercentage }} of its budget"
          description: Agents stop at the limit. Raise it in woodward.toml, or run `woodward budget reset`.

      - alert: WoodwardManyReworks
        expr: >-
          sum by (project) (increase(woodward_reworks_total[1h]))
          > 5 + 2 * sum by (project) (increase(woodward_landings_total[1h]))
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.project }} reworks far more than it lands"
          description: "`woodward show ID` has the feedback. Look for a flaky check or unclear tickets."

      - alert: WoodwardViolation
        expr: sum by (project, violation) (increase(woodward_violations_total[15m])) > 0
        labels:
          severity: info
        annotations:
          summary: "{{ $labels.violation }} in {{ $labels.project }}"
          description: "`woodward log` has the PROTOCOL_VIOLATION and what was done about it."

      - alert: WoodwardWorkerStalled
        expr: sum by (project, check) (increase(woodward_health_findings_total{check=~"orphan|lock"}[15m])) > 0
        labels:
          severity: warning
        annotations:
          summary: "A worker of {{ $labels.project }} went silent"
          description: Woodward ends it and tries again. If this repeats, read `woodward transcript ID`.

      - alert: WoodwardLogLag
        expr: max by (project, reader) (woodward_log_lag) > 100
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "The {{ $labels.reader }} reader of {{ $labels.project }} is {{ $value }} records behind"
          description: The collector or NATS takes nothing. The records stay in the log, and are sent when it is back.
