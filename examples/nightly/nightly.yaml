# master run nightly.yaml input=in.csv [approval=HOLD]
job: nightly
steps:
  - split: convert
    flows:
      - flow: charges
        steps:
          - step: charge
            partition: {ref: auto, grid-size: 4}
            reader: {ref: csv, path: "${input}", types: {amount: decimal}}
            processor:
              ref: expr
              filter: amount > 0
              set:
                fee: round(amount * 0.015, 2)
            writer: {ref: csv, path: work/charges.csv, columns: [id, amount, fee]}
      - flow: refunds
        steps:
          - step: refund
            reader: {ref: csv, path: "${input}", types: {amount: decimal}}
            processor: {ref: expr, filter: amount < 0}
            writer: {ref: csv, path: work/refunds.csv, columns: [id, amount]}
  - decision: review
    decider: {ref: value, value: "${approval:-PAY}"}
    transitions:
      - {on: HOLD, action: stop, restart: release}
      - {on: "*", next: release}
  - step: release
    batchlet: {ref: move, from: work/*.csv, to: outbox}
