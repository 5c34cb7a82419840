job: billing
description: Rates a day's usage, and makes one invoice for each account.
parameters:
  day: {required: true, description: The business date.}
  chunk: {default: 5000, identifying: false}
steps:
  # The file is checked against its header and trailer before a row is loaded.
  - step: load
    chunk: ${chunk}
    throttle-limit: 4
    skip: {limit: 20, include: [parse, no-match]}
    reject-file: out/${day}/rejects.csv
    reader:
      ref: csv
      path: in/usage-${day}.csv.gz
      types: {id: int, used_at: datetime, quantity: decimal}
      header-record: [{value: HDR}, {value: "${day}"}]
      trailer: [{value: TRL}, {count: records}, {sum: quantity}]
    processor:
      - ref: lookup
        from: {ref: sql, url: "${env.BILLING_DB}", query: "select product, price from tariffs"}
        on: product
        add: price
      - ref: expr
        set:
          amount: round(quantity * price, 4)
        totals: {rated: amount}
        drop: price
    writer: {ref: sql, url: "${env.BILLING_DB}", table: usage}

  # Tonight's invoices also take what a rerun has added to earlier nights.
  - step: cut-off
    batchlet:
      ref: sql
      url: ${env.BILLING_DB}
      statement:
        - update usage set billed_on = ${day} where billed_on is null
        - analyze usage

  - step: invoice
    chunk: ${chunk}
    partition: {ref: auto, grid-size: 4}
    retry: {limit: 5, include: deadlock}
    reader:
      ref: group
      reader:
        ref: sql
        url: ${env.BILLING_DB}
        query: select billed_on as day, account, id, product, quantity, amount from usage where billed_on = ${day}
        key: [account, id]
      by: account
      aggregates:
        day: first(day)
        total: sum(amount)
        items: rows(id, product, quantity, amount)
    processor:
      ref: expr
      set:
        total: round(total, 2)
      totals: {invoiced: total}
    writer: {ref: sql, url: "${env.BILLING_DB}", table: invoices}

  - step: compare
    batchlet:
      ref: sql
      url: ${env.BILLING_DB}
      statement:
        - analyze invoices
        - |
          select (select coalesce(sum(total), 0) from invoices where day = ${day}) as tonight,
                 (select sum(total) from invoices
                  where day = (select max(day) from invoices where day < ${day})) as previous

  # The first night has nothing to be compared with, and passes.
  - decision: review
    decider:
      ref: expr
      value: |
        ((abs(decimal(${context.tonight}) - decimal(${context.previous:-nil}))
          > abs(decimal(${context.previous:-nil})) * 0.1) ?? false) ? "HOLD" : "PASS"
    transitions:
      - {on: HOLD, action: stop, restart: publish}

  - split: publish
    flows:
      - flow: accounting
        steps:
          - step: ledger
            reader:
              ref: sql
              url: ${env.BILLING_DB}
              query: select account, day, total from invoices where day = ${day}
              key: account
            processor: {ref: expr, totals: {posted: total}}
            writer:
              ref: fixed
              path: out/${day}/ledger.txt
              header-record: [{value: H}, {value: "${day}"}]
              fields:
                - {value: D}
                - {name: account, width: 10}
                - {name: day, format: YYYYMMDD}
                - {name: total, width: 13, places: 2, sign: trailing}
              trailer:
                - {value: T}
                - {count: records, width: 9}
                - {sum: total, width: 16, sign: trailing}
      - flow: customers
        steps:
          - step: export
            reader:
              ref: sql
              url: ${env.BILLING_DB}
              query: select account, day, total, items from invoices where day = ${day}
              key: account
            writer: {ref: jsonl, path: "out/${day}/invoices.jsonl"}
