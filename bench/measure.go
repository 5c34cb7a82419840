package main

import (
	"context"
	"log"
	"time"

	"github.com/millrace/millrace/internal/testserver"
)

// result is what the runs of one case showed.
type result struct {
	benchmark
	rounds []round
	// masterPeak and slavePeak are the most resident bytes of one process, or 0.
	masterPeak, slavePeak int64
}

// round is one run of the yardstick, and the run of the job that followed it.
type round struct{ yardstick, job time.Duration }

func measure(ctx context.Context, w *workspace, b benchmark, runs int) (r result, err error) {
	r.benchmark = b
	var t table
	if b.route != fileToFile {
		if t.Postgres, err = testserver.StartPostgres(); err != nil {
			return r, err
		}
		defer t.Close()
	}
	yardstick, err := w.yardstick(ctx, b, t)
	if err != nil {
		return r, err
	}
	defer yardstick.stop()
	if b.route == tableToFile {
		if err := t.fill(ctx, yardstick.ledger.finished); err != nil {
			return r, err
		}
	}
	job, err := w.millrace(ctx, b, t)
	if err != nil {
		return r, err
	}
	defer func() { r.slavePeak = job.stop() }()

	// Round 0 is not kept: it warms the caches, and lets the slaves connect.
	for i := range runs + 1 {
		var this round
		var peak int64
		if this.yardstick, _, err = yardstick.run(ctx); err != nil {
			return r, err
		}
		if this.job, peak, err = job.run(ctx); err != nil {
			return r, err
		}
		log.Printf("%s %d/%d: %s against %s", b.name, i, runs, short(this.job), short(this.yardstick))
		if r.masterPeak = max(r.masterPeak, peak); i > 0 {
			r.rounds = append(r.rounds, this)
		}
	}
	return r, nil
}
