apiVersion: 1
providers:
  - name: Spoor
    type: file
    options:
      path: /dashboards
