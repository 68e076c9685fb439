apiVersion: 1
datasources:
  - name: Bobbin
    uid: bobbin
    type: prometheus
    access: proxy
    url: http://localhost:9090
    jsonData:
      timeInterval: 5s
