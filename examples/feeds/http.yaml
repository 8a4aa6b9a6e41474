# JSON lines, as a log shipper posts them to /ingest/web. requests.jsonl has a few.
feeds:
  web:
    source: http
    dedupe: body
    format: jsonl
    time: ts
    rewrite: ['path:[0-9]+=:id']
    summaries:
      latency: {kind: quantile, value: ms, labels: [path, status], bucket: 1m, rollup: [1h]}
      clients: {kind: hybrid, item: client, bucket: 1h}
      errors: {kind: stats, keep: 'status=~"5.."', bucket: 1m}
