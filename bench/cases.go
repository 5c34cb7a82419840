package main

// benchmark is one row of the table.
type benchmark struct {
	name, title string
	route       route
	// job names a file in the folder jobs.
	job string
	// program is the binary that runs the job, if not master.
	program string
	plugins pluginSet
	slaves  int
	// rows is the size of the ledger that the case starts from.
	rows  int
	fixed bool // rows is not scaled
	// scaleOut makes the yardstick one slave with its share of the rows, and
	// has every slave work on one chunk at a time.
	scaleOut bool
	// target is the highest good ratio of the job's time to the yardstick's.
	target float64
}

// route is where the records come from and where they go.
type route int

const (
	fileToFile route = iota
	fileToTable
	tableToFile
)

type pluginSet int

const (
	noPlugins pluginSet = iota
	ledgerPlugin
	slowPlugin
)

// memoryTarget is the most that any one process may have resident, in bytes.
const memoryTarget = 64 << 20

var benchmarks = []benchmark{
	{name: "file-expr", title: "file to file, threads, `expr`", job: "file-expr", rows: 5e6, target: 0.55},
	{name: "file-go", title: "file to file, threads, compiled-in Go", job: "file-fee", program: "ledger", rows: 5e6, target: 0.40},
	{name: "file-remote", title: "file to file, remote chunking, `expr`", job: "file-expr-remote", slaves: 2, rows: 5e6, target: 1.0},
	{name: "file-plugin", title: "file to file, threads, go-plugin", job: "file-fee", plugins: ledgerPlugin, rows: 5e6, target: 1.5},
	{
		name: "file-remote-plugin", title: "file to file, remote chunking, go-plugin",
		job: "file-fee-remote", plugins: ledgerPlugin, slaves: 2, rows: 5e6, target: 1.5,
	},
	{name: "load-threads", title: "file to PostgreSQL, threads", route: fileToTable, job: "load", rows: 2e6, target: 0.85},
	{name: "load-remote", title: "file to PostgreSQL, remote chunking", route: fileToTable, job: "load-remote", slaves: 2, rows: 2e6, target: 1.2},
	{
		name: "load-partitions", title: "file to PostgreSQL, remote partitions",
		route: fileToTable, job: "load-partitions", slaves: 2, rows: 2e6, target: 1.2,
	},
	{name: "export", title: "PostgreSQL to file, partitions", route: tableToFile, job: "export", rows: 2e6, target: 1.0},
	{name: "load-chunk10", title: "file to PostgreSQL, threads, `chunk: 10`", route: fileToTable, job: "load-chunk10", rows: 2e5, target: 11},
	{name: "start-up", title: "file to file, new repository", job: "file-expr", rows: 1000, fixed: true, target: 8},
	{
		name: "scale-out", title: "1 ms an item, remote chunking",
		job: "file-slow-remote", plugins: slowPlugin, slaves: 32, rows: 32 * 5000, scaleOut: true, target: 1 / 0.9,
	},
}

func (b benchmark) scaled(scale float64) benchmark {
	if !b.fixed {
		b.rows = max(int(float64(b.rows)*scale), b.slaves, 1)
	}
	return b
}

func (b benchmark) yardstickName() string {
	switch {
	case b.scaleOut:
		return "one slave, its share"
	case b.route == fileToFile:
		return "plain"
	}
	return "copy"
}
