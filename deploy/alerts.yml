groups:
  - name: unnoise
    rules:
      - alert: ApiDown
        expr: absent(up{job="api"} == 1)
        for: 1m
        labels: {severity: page}
        annotations: {summary: No API process answers.}
      - alert: RedisDown
        expr: max(unnoise_redis_up) == 0
        for: 1m
        labels: {severity: page}
        annotations: {summary: The API cannot reach Redis.}
      - alert: NoWorkers
        expr: absent(up{job="worker"} == 1)
        for: 2m
        labels: {severity: page}
        annotations: {summary: No worker answers.}
      - alert: ModelWithoutWorker
        expr: max by (model) (unnoise_workers) == 0
        for: 2m
        labels: {severity: page}
        annotations: {summary: "No worker offers {{ $labels.model }}."}
      - alert: JobsFailing
        expr: sum by (model) (rate(unnoise_jobs_total{outcome="failed"}[10m])) / sum by (model) (rate(unnoise_jobs_total[10m])) > 0.05
        for: 5m
        labels: {severity: page}
        annotations: {summary: "Over 5% of the jobs of {{ $labels.model }} fail."}
      - alert: Overloaded
        expr: sum(rate(unnoise_request_seconds_count{status="429"}[5m])) > 0.1
        for: 10m
        labels: {severity: ticket}
        annotations: {summary: Requests are being turned away. Add workers.}
      - alert: LongWaits
        expr: histogram_quantile(0.95, sum by (model, le) (rate(unnoise_queue_wait_seconds_bucket[10m]))) > 30
        for: 10m
        labels: {severity: ticket}
        annotations: {summary: "Jobs of {{ $labels.model }} wait over 30 s for a worker."}
