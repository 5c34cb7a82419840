job: intake
description: Loads the night's files from partners, returns their bad records, and archives them.
parameters:
  day: {required: true, description: The business date.}
  max-rejects: {default: 100, identifying: false, description: The most bad records of one format.}
  folder: {identifying: false, description: "For a dry run, a folder to read in place of work/DAY."}
steps:
  - step: pick-up
    batchlet:
      ref: pick-up
      from: [drop/*.csv, drop/*.txt, drop/*.xml]
      to: work/${day}
      archive: [archive, work]
      duplicates: duplicates
      allow-missing: true
    transitions:
      - {on: NO_FILES, action: end, exit-status: NO_FILES}

  # A checksum shows damage on the way. A trailer also shows a file that was cut short at its source.
  - step: check-bank-files
    batchlet:
      ref: verify
      reader: &bank
        ref: fixed
        path: ${folder:-work/${day}}/*.txt
        allow-missing: true
        unit: bytes
        header-record: [{value: H}, {width: 8}]
        fields:
          - {value: D}
          - {name: reference, width: 10}
          - {name: payer, width: 20}
          - {name: booked, format: YYYYMMDD}
          - {name: amount, width: 11, places: 2, sign: trailing}
        trailer:
          - {value: T}
          - {count: records, width: 6}
          - {sum: amount, width: 14, sign: trailing}

  - step: orders
    # One partition for each file, so that a file's later line wins over an earlier one.
    partition: {ref: auto, grid-size: 1}
    skip: {limit: "${max-rejects}", include: [parse, validation, constraint]}
    retry: &deadlocks {limit: 5, include: deadlock}
    reject-file: returns/${day}/orders.csv
    reader:
      ref: csv
      path: ${folder:-work/${day}}/*.csv
      allow-missing: true
      encoding: windows-1252 # unless a byte order mark says UTF-8
      decimal-mark: comma
      date-order: dmy
      types: {Order No: int, Date: date, Amount: decimal}
    processor:
      ref: expr
      set:
        currency: upper(trim(currency))
      validate:
        - {rule: amount > 0, message: the amount must be positive}
        - {rule: 'currency in ["EUR", "CHF"]', message: the currency must be EUR or CHF}
      rename: {Order No: id, Date: ordered}
    writer: {ref: sql, url: "${env.INTAKE_DB}", table: orders, mode: upsert, key: id}

  - step: payments
    partition: {ref: auto, grid-size: 1}
    skip: &unfit {limit: "${max-rejects}", include: [parse, constraint]}
    retry: *deadlocks
    reject-file: returns/${day}/payments.csv
    reader: *bank
    writer: {ref: sql, url: "${env.INTAKE_DB}", table: payments, mode: upsert, key: reference}

  - step: products
    partition: {ref: auto, grid-size: 1}
    skip: *unfit
    retry: *deadlocks
    reject-file: returns/${day}/products.csv
    reader:
      ref: xml
      path: ${folder:-work/${day}}/*.xml
      allow-missing: true
      record: catalog/product
      columns: [sku, name, price]
      types: {price: decimal}
    writer: {ref: sql, url: "${env.INTAKE_DB}", table: products, mode: upsert, key: sku}

  - step: archive
    batchlet: {ref: move, from: "work/${day}/*", to: "archive/${day}", gzip: true}
