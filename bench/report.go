package main

import (
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// report prints the results as a Markdown table.
func report(out io.Writer, results []result) {
	if len(results) == 0 {
		return
	}
	line := func(cells ...string) { fmt.Fprintf(out, "| %s |\n", strings.Join(cells, " | ")) }
	line("Case", "What", "Rows", "Time", "Yardstick", "Ratio", "Target", "Master MiB", "Slave MiB", "Missed")
	line("---", "---", "--:", "--:", "--:", "--:", "--:", "--:", "--:", "---")
	for _, r := range results {
		what := r.title
		if r.slaves > 0 {
			what += fmt.Sprintf(", %d slaves", r.slaves)
		}
		job := median(r.rounds, func(x round) time.Duration { return x.job })
		yardstick := median(r.rounds, func(x round) time.Duration { return x.yardstick })
		line(r.name, what, humanize.Comma(int64(r.rows)), short(job), fmt.Sprintf("%s (%s)", short(yardstick), r.yardstickName()),
			fmt.Sprintf("**%.2f**", r.ratio()), fmt.Sprintf("%.2f", r.target), mebibytes(r.masterPeak), mebibytes(r.slavePeak), r.missed())
	}
	fmt.Fprintf(out, "\nMedians of %d runs on %d cores, %s/%s. Memory is the resident peak of one process or its plugin; the target is %s MiB.\n",
		len(results[0].rounds), runtime.NumCPU(), runtime.GOOS, runtime.GOARCH, mebibytes(memoryTarget))
}

// ratio compares each run with its own yardstick's, which met the same load on the machine.
func (r result) ratio() float64 {
	return median(r.rounds, func(x round) float64 { return x.job.Seconds() / x.yardstick.Seconds() })
}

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

func median[N time.Duration | float64](rounds []round, of func(round) N) N {
	values := make([]N, len(rounds))
	for i, r := range rounds {
		values[i] = of(r)
	}
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

func short(d time.Duration) string {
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
