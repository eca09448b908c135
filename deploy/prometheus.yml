global:
  scrape_interval: 5s

rule_files: [alerts.yml]

# Docker's DNS lists every container of a service. The metrics ports are not published, and ask for no key.
scrape_configs:
  - job_name: api
    dns_sd_configs: [{names: [api], type: A, port: 9101, refresh_interval: 10s}]
  - job_name: worker
    dns_sd_configs: [{names: [worker], type: A, port: 9100, refresh_interval: 10s}]
