job: file-expr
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
    processor:
      ref: expr
      filter: amount != 0
      set:
        currency: upper(currency)
        fee: round(amount * 0.015, 2)
    writer:
      ref: csv
      path: ${output}
      columns: [id, account, booked, amount, currency, fee, memo]
