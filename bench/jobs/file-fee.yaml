job: file-fee
parameters:
  input: {required: true}
  output: {required: true}
steps:
  - step: convert
    throttle-limit: 4
    reader:
      ref: csv
      path: ${input}
      types: {id: int, booked: date, amount: decimal}
    processor: {ref: ledger-fee}
    writer:
      ref: csv
      path: ${output}
      columns: [id, account, booked, amount, currency, fee, memo]
