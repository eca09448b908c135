rule_files: [../../deploy/alerts.yml]
tests:
  - name: a healthy service, then one that is gone
    interval: 1m
    input_series:
      - {series: 'up{job="api"}', values: 1x20 0x10}
      - {series: 'up{job="worker"}', values: 1x20 0x10}
      - {series: unnoise_redis_up, values: 1x20 0x10}
      - {series: 'unnoise_workers{model="m"}', values: 2x20 0x10}
      - {series: 'unnoise_jobs_total{model="m", outcome="succeeded"}', values: 0+100x30}
      - {series: 'unnoise_jobs_total{model="m", outcome="failed"}', values: 0+1x30}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 19m, exp_samples: []}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 28m
        exp_samples:
          - {labels: '{alertname="ApiDown"}', value: 1}
          - {labels: '{alertname="NoWorkers"}', value: 1}
          - {labels: '{alertname="RedisDown"}', value: 1}
          - {labels: '{alertname="ModelWithoutWorker"}', value: 1}
  - name: a service that struggles
    interval: 1m
    input_series:
      - {series: 'up{job="api"}', values: 1x30}
      - {series: 'up{job="worker"}', values: 1x30}
      - {series: 'unnoise_jobs_total{model="m", outcome="succeeded"}', values: 0+100x30}
      - {series: 'unnoise_jobs_total{model="m", outcome="failed"}', values: 0+10x30}
      - {series: 'unnoise_request_seconds_count{status="429"}', values: 0+60x30}
      - {series: 'unnoise_queue_wait_seconds_bucket{model="m", le="30.0"}', values: 0+10x30}
      - {series: 'unnoise_queue_wait_seconds_bucket{model="m", le="60.0"}', values: 0+100x30}
      - {series: 'unnoise_queue_wait_seconds_bucket{model="m", le="+Inf"}', values: 0+100x30}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 25m
        exp_samples:
          - {labels: '{alertname="JobsFailing"}', value: 1}
          - {labels: '{alertname="Overloaded"}', value: 1}
          - {labels: '{alertname="LongWaits"}', value: 1}
