job: warehouse-backfill
description: Scores the orders of a past period. It leaves the watermark alone.
parameters:
  from: {required: true, description: The first day.}
  before: {required: true, description: The day after the last.}
  chunk: {default: 200, identifying: false}
steps:
  - step: score
    partition: {ref: auto, grid-size: 8}
    remote: true
    throttle-limit: 2 # leaves slaves, and the service, for the feed
    chunk: ${chunk}
    retry: {limit: 20, include: transient, max-backoff: 2s}
    reader:
      ref: sql
      url: ${env.SHOP_DB}
      query: select id, changed_at, customer, amount from orders where changed_at >= ${from} and changed_at < ${before}
      key: [changed_at, id]
    processor: {ref: risk, url: "${env.RISK_URL}"}
    writer: {ref: sql, url: "${env.WAREHOUSE_DB}", table: scored_orders, mode: upsert, key: [id, changed_at]}
