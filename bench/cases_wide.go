package main

import (
	"strings"
	"time"
)

const xmlJob = `<job id="bench" xmlns="https://jakarta.ee/xml/ns/jakartaee" version="2.0">
  <step id="work">
    <properties>
      <property name="millrace.throttle-limit" value="4"/>
    </properties>
    <chunk item-count="10000">
      <reader ref="csv"><properties>
        <property name="path" value="${input}"/>
        <property name="types" value="id: int, booked: date, amount: decimal"/>
      </properties></reader>
      <processor ref="expr"><properties>
        <property name="filter" value="amount != 0"/>
        <property name="set.currency" value="upper(currency)"/>
        <property name="set.fee" value="round(amount * 0.015, 2)"/>
      </properties></processor>
      <writer ref="csv"><properties>
        <property name="path" value="${output}"/>
        <property name="columns" value="id, account, booked, amount, currency, fee, memo"/>
      </properties></writer>
    </chunk>
  </step>
</job>
`

// wideCases have inputs and surroundings that the engine was not tuned to.
var wideCases = []benchmark{
	{
		name: "columns", title: "200 columns", rows: 1e5, input: "wide.csv", want: "wide-finished.csv", yardstick: ledger,
		job: threaded(csvIn, rule, strings.Replace(csvOut, "memo", "memo, "+strings.Join(moreColumns(), ", "), 1)),
	},
	{name: "big-fields", title: "fields of 1 MB", rows: 200, input: "big.csv", want: "big-finished.csv", job: fileToFile, yardstick: plain},
	{name: "quoted", title: "all fields quoted", rows: 2e6, input: "quoted.csv", job: fileToFile, yardstick: plain},
	{name: "small-files", title: "files of 100 rows", rows: 1e6, input: "small/*.csv", job: fileToFile, yardstick: ledger},
	{
		name: "small-partitions", title: "files of 100 rows, a partition each", rows: 1e6, input: "small/*.csv",
		job: side{job: jobOf(partitions, csvIn, rule, csvOut)}, yardstick: ledger,
	},
	{
		name: "skewed", title: "8 partitions, one with 86% of the rows", rows: 2e6, input: "skewed/*.csv",
		job: side{job: jobOf(partitions, csvIn, rule, csvOut)}, yardstick: ledger,
	},
	{
		name: "rejects", title: "1% rejects", rows: 2e6, input: "dirty.csv", want: "dirty-finished.csv",
		job:       threaded("skip: {limit: unlimited, include: [parse]}", csvIn, rule, csvOut),
		yardstick: obvious("reject", "${input}", "${output}", "${run}/rejects.csv"),
	},
	{
		name: "listeners", title: "a listener of every item", rows: 2e6, yardstick: plain,
		job: side{job: jobOf(threads, `listeners: [{ref: counter, items: ${rows}}]`, csvIn, rule, csvOut), program: "listening"},
	},
	{
		// The yardstick starts over, so a restart must be well ahead of it.
		name: "restart", title: "a restart at 99%", rows: 2e6, job: side{job: fileToFile.job, failsOn: "broken.csv"}, yardstick: plain, target: 0.25,
	},
	{name: "xml-job", title: "the job from JSR 352 XML", rows: 2e6, job: side{job: xmlJob}, yardstick: plain},
	{name: "http", title: "the job through HTTP", rows: 2e6, job: side{job: fileToFile.job, controller: &visit{call: (*client).complete}}, yardstick: plain},
	{name: "redis-delay", title: "remote chunking, 1 ms to Redis", rows: 2e6, delay: time.Millisecond, job: remoteToFile, yardstick: plain},
	{
		name: "load-delay", title: "file to PostgreSQL, 1 ms to it", rows: 5e5, delay: time.Millisecond, table: loaded(postgres), output: none,
		job: fileToTable, yardstick: copyIn,
	},
	{
		name: "export-delay", title: "PostgreSQL to file, 1 ms to it", rows: 1e6, delay: time.Millisecond, table: exported(postgres),
		job: tableToFile, yardstick: copyOut,
	},
	{
		name: "hot-keys", title: "upserts, half of them to 100 keys", rows: 3e5, input: "hot.csv", table: upserted("", "hot-latest.csv"), output: none,
		job: threaded(csvIn, rule, upsert),
		yardstick: copyAndMerge("${hot-finished.csv}",
			"select distinct on (id) id, account, booked, amount, currency, fee, memo from staged order by id, line desc"),
	},
}
