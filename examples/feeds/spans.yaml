# Spans, from any OpenTelemetry exporter that speaks OTLP.
feeds:
  traces:
    source: otlp-spans
    bucket: 1m
    retain: 14d
    summaries:
      span-latency: {kind: quantile, value: duration_ms, labels: [service, name], keep: kind=server}
      span-errors: {kind: stats, labels: [service, route], label-from: {route: attributes.http.route}, keep: status=error}
      span-users: {kind: distinct, item: attributes.user.id, keep: 'attributes.user.id!=""'}
