# Put this in Grafana's provisioning/datasources folder.
apiVersion: 1
datasources:
  - name: summaryd
    type: prometheus
    access: proxy
    url: http://127.0.0.1:7471
    jsonData:
      # The width of the summaries' buckets. Grafana asks for no shorter step.
      timeInterval: 1m
      prometheusType: Prometheus
      prometheusVersion: 3.3.0
