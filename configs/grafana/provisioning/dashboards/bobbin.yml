apiVersion: 1
providers:
  - name: Bobbin
    folder: Bobbin
    type: file
    options:
      path: /etc/grafana/dashboards
