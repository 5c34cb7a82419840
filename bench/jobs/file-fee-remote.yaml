job: file-fee-remote
parameters:
  input: {required: true}
  output: {required: true}
steps:
  - step: convert
    remote: true
    reader:
      ref: csv
      path: ${input}
      types: {id: int, booked: date, amount: decimal}
    processor: {ref: ledger-fee}
    writer:
      ref: csv
      path: ${output}
      columns: [id, account, booked, amount, currency, fee, memo]
