package main

import (
	"context"
	"errors"
	"log"
	"time"
)

// result is what the runs of one case showed.
type result struct {
	benchmark
	rounds []round
	// masterPeak and slavePeak are the most resident bytes of one process, or 0.
	masterPeak, slavePeak int64
}

// round is one run of the yardstick, and the run of the job that followed it.
type round struct{ yardstick, job usage }

// warmUp is the scale of a first round that is not kept. It loads the programs, and lets the slaves connect.
const warmUp = 0.01

func measure(ctx context.Context, w *workspace, b benchmark, runs int) (r result, err error) {
	r.benchmark = b
	yardstick := &contender{workspace: w, side: b.yardstick, crew: newCrew(ctx)}
	job := &contender{workspace: w, side: b.job, crew: newCrew(ctx)}
	defer yardstick.stop()
	defer job.stop()
	if err := errors.Join(yardstick.start(b), job.start(b)); err != nil {
		return r, err
	}
	if _, err := race(b.scaled(warmUp), yardstick, job, 1); err != nil {
		return r, err
	}
	if r.rounds, err = race(b, yardstick, job, runs); err != nil {
		return r, err
	}
	// Slaves and controllers can be asked only once they have ended, so each run gets an equal share.
	crew, yardstickCrew := job.stop(), yardstick.stop()
	if r.slavePeak = crew.peak; b.job.controller != nil {
		r.masterPeak, r.slavePeak = crew.peak, 0
	}
	for i := range r.rounds {
		this := &r.rounds[i]
		this.job.cpu += crew.cpu / time.Duration(runs)
		this.yardstick.cpu += yardstickCrew.cpu / time.Duration(runs)
		r.masterPeak = max(r.masterPeak, this.job.peak)
		log.Printf("%s %d/%d: %s against %s", b.name, i+1, runs, short(this.job.wall), short(this.yardstick.wall))
	}
	return r, nil
}

// race runs the two sides alternately.
func race(b benchmark, yardstick, job *contender, runs int) (rounds []round, err error) {
	if b.table.engine != nil && b.table.want == "" { // it is only read, so once is enough
		if err := job.trial(b).resetTable(job.crew.alive); err != nil {
			return nil, err
		}
	}
	rounds = make([]round, runs)
	for i := range rounds {
		if rounds[i].yardstick, err = yardstick.run(b); err != nil {
			return nil, err
		}
		if rounds[i].job, err = job.run(b); err != nil {
			return nil, err
		}
	}
	return rounds, nil
}
