# The ledger job by remote chunking, with its processor in a plugin. `make demo` runs it.
job: ledger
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
