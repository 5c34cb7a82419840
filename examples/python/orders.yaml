job: orders
parameters:
  input: {required: true}
  outbox: {default: outbox.db}
  remote: {default: false, identifying: false}
steps:
  - step: post
    throttle-limit: 4
    remote: ${remote}
    skip: {limit: 10, include: [parse, refund, constraint]}
    reader: {ref: orders, path: "${input}"}
    processor: {ref: score, rate: 0.1}
    writer: {ref: outbox, path: "${outbox}"}
