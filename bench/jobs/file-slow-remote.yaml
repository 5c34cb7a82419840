job: file-slow-remote
parameters:
  input: {required: true}
  output: {required: true}
steps:
  - step: convert
    remote: true
    chunk: 50
    throttle-limit: 128
    reader:
      ref: csv
      path: ${input}
      types: {id: int, booked: date, amount: decimal}
    processor: {ref: slow-fee}
    writer:
      ref: csv
      path: ${output}
      columns: [id, account, booked, amount, currency, fee, memo]
