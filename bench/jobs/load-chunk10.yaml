job: load-chunk10
parameters:
  input: {required: true}
steps:
  - step: load
    chunk: 10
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
      ref: sql
      url: ${env.LEDGER_DB}
      table: ledger
      columns: [id, account, booked, amount, currency, fee, memo]
