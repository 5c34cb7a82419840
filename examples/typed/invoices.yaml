job: invoices
steps:
  - step: bill
    reader: {ref: csv, path: "${input}"}
    processor: {ref: bill}
    writer: {ref: csv, path: "${output}"}
