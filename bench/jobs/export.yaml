job: export
parameters:
  output: {required: true}
steps:
  - step: export
    partition: {ref: auto, grid-size: 8}
    reader:
      ref: sql
      url: ${env.LEDGER_DB}
      query: select * from ledger
      key: id
    writer:
      ref: csv
      path: ${output}
      columns: [id, account, booked, amount, currency, fee, memo]
