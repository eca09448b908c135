apiVersion: 1
providers:
  - {name: unnoise, type: file, options: {path: /etc/grafana/provisioning/dashboards}}
