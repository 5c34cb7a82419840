package main

import (
	"cmp"
	"time"
)

// benchmark is one row of the report: two ways to the same result.
//
// Its texts may hold variables: ${input}, ${output}, ${rows}, ${db} and ${port}
// of its table's database, ${redis}, ${run} for the run's own folder, ${module}
// for the source tree, and ${NAME} for a file of [recipes].
type benchmark struct {
	name, title string
	// rows is the size of the ledger that the case starts from.
	rows  int
	fixed bool // rows is not scaled
	// input names a file of [recipes], or a glob in a folder of them. Left out, it is the ledger.
	input string
	table table
	// output names the file that a run makes, and want the CSV file of [recipes]
	// whose records it must hold. Left out, they are out.csv and the finished ledger.
	output, want string
	// delay is added to each round trip to Redis and to the database.
	delay          time.Duration
	job, yardstick side
	// target is the highest good ratio of the job's time to the yardstick's. Left out, it is 2.
	target float64
}

// none is the output of a case that writes only its table.
const none = "-"

// table is what a case reads or writes in a database.
type table struct {
	engine       *engine
	name, create string
	// holds and want name the files of [recipes] whose rows it has before a run,
	// and must have after it. A table that is only read has no want.
	holds, want string
}

// side is Millrace or a yardstick. It has a job, a command or a limit.
type side struct {
	title string
	// job is the text of a job file.
	job string
	// program runs the job, if not master.
	program string
	// plugins names a folder of [workspace.plugins].
	plugins string
	slaves  int
	// serial has each slave work on one chunk at a time.
	serial bool
	// failsOn names an input on which the job has failed before it is timed.
	failsOn string
	// controller, if set, takes the job through `master serve`.
	controller *visit

	// command may end in ">FILE", which then takes what it prints.
	command    []string
	needsRedis bool
	// output replaces the case's, and unordered allows any order of its lines.
	output    string
	unordered bool
	// share divides the case's rows.
	share int

	// limit is a time that stands for a run.
	limit time.Duration
}

// memoryTarget is the most that any one process may have resident, in bytes.
const memoryTarget = 64 << 20

// minRows gives every output a record.
const minRows = 32

func (b benchmark) scaled(scale float64) benchmark {
	if !b.fixed {
		b.rows = max(int(float64(b.rows)*scale), minRows)
	}
	return b
}

func (b benchmark) withDefaults() benchmark {
	b.input, b.output, b.want = cmp.Or(b.input, "ledger.csv"), cmp.Or(b.output, "out.csv"), cmp.Or(b.want, "finished.csv")
	b.target = cmp.Or(b.target, 2)
	return b
}
