job: warehouse-feed
description: Scores the orders that have changed since the last successful run.
parameters:
  day: {required: true, description: The business date.}
  remote: {default: true, identifying: false}
  in-flight: {default: 8, identifying: false, description: The most chunks that are out at once.}
  chunk: {default: 200, identifying: false}
steps:
  # This runs once in an instance, so every restart reads the same window. The window ends a
  # little in the past, since a transaction that is still open commits with an earlier time.
  - step: window
    batchlet:
      ref: sql
      url: ${env.WAREHOUSE_DB}
      statement: select changed_at as since, now() - interval '5 minutes' as until from watermark

  - step: score
    remote: ${remote}
    throttle-limit: ${in-flight}
    chunk: ${chunk}
    retry: {limit: 20, include: transient, max-backoff: 2s}
    reader:
      ref: sql
      url: ${env.SHOP_DB}
      query: |
        select id, changed_at, customer, amount from orders
        where changed_at > ${context.since} and changed_at <= ${context.until}
      key: [changed_at, id]
    processor: {ref: risk, url: "${env.RISK_URL}"}
    writer:
      ref: route
      to:
        - writer: {ref: sql, url: "${env.WAREHOUSE_DB}", table: scored_orders, mode: upsert, key: [id, changed_at]}
        - writer:
            ref: jsonl
            path: out/${day}/orders.jsonl.gz
            roll: {records: 1000}
            manifest: out/${day}/manifest.json

  - step: move-watermark
    batchlet:
      ref: sql
      url: ${env.WAREHOUSE_DB}
      statement: update watermark set changed_at = greatest(changed_at, ${context.until})
