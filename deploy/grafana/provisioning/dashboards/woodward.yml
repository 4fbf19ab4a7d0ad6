apiVersion: 1

providers:
  - name: Woodward
    type: file
    options:
      path: /var/lib/grafana/dashboards
