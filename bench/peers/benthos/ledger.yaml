# Batches as the csv input advises for large files, a thread for each core, and
# one write for each batch. It keeps neither checkpoints nor the order of batches.
input:
  csv:
    paths: ["${INPUT}"]
    batch_count: 1000
pipeline:
  threads: -1
  processors:
    - mapping: |
        let cents = (this.amount.number() * 100).round()
        let fee = (($cents.abs() * 15 + 500) / 1000).floor()
        let sign = if $cents < 0 && $fee > 0 { "-" } else { "" }
        let memo = if this.memo.re_match("[\",\n]") { "\"" + this.memo.replace_all("\"", "\"\"") + "\"" } else { this.memo }
        root = if $cents == 0 { deleted() } else {
          "%s,%s,%s,%s,%s,%s%d.%02d,%s".format(this.id, this.account, this.booked, this.amount, this.currency.uppercase(), $sign, ($fee / 100).floor(), $fee % 100, $memo)
        }
    - archive:
        format: lines
output:
  file:
    path: "${OUTPUT}"
    codec: lines
logger:
  level: WARN
