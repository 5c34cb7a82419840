package main

import (
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
)

// report prints the results as a Markdown table.
func report(out io.Writer, results []result) {
	if len(results) == 0 {
		return
	}
	line := func(cells ...string) { fmt.Fprintf(out, "| %s |\n", strings.Join(cells, " | ")) }
	line("Case", "What", "Rows", "Time", "Yardstick", "Ratio", "Spread", "Target", "CPU", "Yardstick CPU", "Master MiB", "Slave MiB", "Missed")
	line("---", "---", "--:", "--:", "--:", "--:", "--:", "--:", "--:", "--:", "--:", "--:", "---")
	for _, r := range results {
		what := r.title
		if r.job.slaves > 0 {
			what += ", " + english.Plural(r.job.slaves, "slave", "")
		}
		if r.yardstick.share > 0 {
			what += fmt.Sprintf(": %.0f%% efficient", 100/r.ratio())
		}
		timeOf := func(of func(round) time.Duration) string { return short(median(each(r.rounds, of))) }
		line(r.name, what, humanize.Comma(int64(r.rows)),
			timeOf(func(x round) time.Duration { return x.job.wall }),
			fmt.Sprintf("%s (%s)", timeOf(func(x round) time.Duration { return x.yardstick.wall }), r.yardstick.title),
			fmt.Sprintf("**%.2f**", r.ratio()), fmt.Sprintf("%.2f–%.2f", slices.Min(r.ratios()), slices.Max(r.ratios())), fmt.Sprintf("%.2f", r.target),
			timeOf(func(x round) time.Duration { return x.job.cpu }), timeOf(func(x round) time.Duration { return x.yardstick.cpu }),
			mebibytes(r.masterPeak), mebibytes(r.slavePeak), r.missed())
	}
	fmt.Fprintf(out, "\nMedians of %s on %d cores, %s/%s; the spread is the least and the greatest ratio. "+
		"CPU covers master, slaves and plugins, but no database or Redis. Memory is the resident peak of one process or its plugin; the target is %s MiB.\n",
		english.Plural(len(results[0].rounds), "run", ""), runtime.NumCPU(), runtime.GOOS, runtime.GOARCH, mebibytes(memoryTarget))
}

// ratios compares each run with its own yardstick's, which met the same load on the machine.
func (r result) ratios() []float64 {
	return each(r.rounds, func(x round) float64 { return x.job.wall.Seconds() / x.yardstick.wall.Seconds() })
}

func (r result) ratio() float64 { return median(r.ratios()) }

func (r result) missed() string {
	var targets []string
	if r.ratio() > r.target {
		targets = append(targets, "time")
	}
	if max(r.masterPeak, r.slavePeak) > memoryTarget {
		targets = append(targets, "memory")
	}
	return strings.Join(targets, ", ")
}

func each[N any](rounds []round, of func(round) N) []N {
	values := make([]N, len(rounds))
	for i, r := range rounds {
		values[i] = of(r)
	}
	return values
}

func median[N time.Duration | float64](values []N) N {
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

func short(d time.Duration) string {
	if d == 0 {
		return ""
	}
	if d < time.Second {
		return fmt.Sprintf("%.1f ms", d.Seconds()*1000)
	}
	return fmt.Sprintf("%.2f s", d.Seconds())
}

func mebibytes(bytes int64) string {
	if bytes == 0 {
		return ""
	}
	return fmt.Sprintf("%.0f", float64(bytes)/(1<<20))
}
