x-unnoise: &unnoise
  build: .
  restart: unless-stopped
  init: true
  depends_on:
    redis:
      condition: service_healthy

# Every other UNNOISE_ setting can go under `environment` too.
services:
  api:
    <<: *unnoise
    command: [unnoise, api, --host, 0.0.0.0, --port, "8000", --metrics-port, "9101"]
    environment:
      UNNOISE_REDIS_URL: redis://redis:6379/0
      UNNOISE_API_KEYS: ${UNNOISE_API_KEYS:-}
    ports: ["127.0.0.1:8000:8000"]

  worker:
    <<: *unnoise
    command: [unnoise, worker, --models, /models, --host, 0.0.0.0, --metrics-port, "9100"]
    environment:
      UNNOISE_REDIS_URL: redis://redis:6379/0
    volumes: ["${UNNOISE_MODELS:-./unnoise/bundled}:/models:ro"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:9100/metrics')"]
    # Longer than UNNOISE_DRAIN_SECONDS, after which a worker hands back the jobs that it has not finished.
    stop_grace_period: 30s

  redis:
    image: redis:7-alpine
    restart: unless-stopped
    command: [redis-server, --port, "6379", --dir, /data, --appendonly, "yes", --maxmemory, 2gb, --maxmemory-policy, noeviction]
    volumes: ["redis:/data"]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 2s
      retries: 30

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --web.listen-address=0.0.0.0:9090
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./deploy:/etc/prometheus:ro
      - prometheus:/prometheus

  grafana:
    image: grafana/grafana:12.1.0
    profiles: [dashboard]
    restart: unless-stopped
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/provisioning/dashboards/unnoise.json
    ports: ["127.0.0.1:3000:3000"]
    volumes: ["./deploy/grafana:/etc/grafana/provisioning:ro"]

volumes:
  redis:
  prometheus:
