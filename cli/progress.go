package cli

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/job"
)

const (
	// barInterval paces the bar on a terminal. Elsewhere a line is logged after
	// firstLine, and then ever less often, down to one each lastLine.
	barInterval = 100 * time.Millisecond
	firstLine   = time.Second
	lastLine    = 30 * time.Second
	barWidth    = 24
)

// watch shows a step's progress until the function that it returns is called.
func (p *program) watch(ctx context.Context, step string, progress func() job.Progress) func() {
	ended := make(chan struct{})
	var watcher sync.WaitGroup
	watcher.Go(func() {
		m, interval := meter{start: time.Now(), first: progress()}, firstLine
		if p.console.IsTerminal() {
			interval = barInterval
			defer p.console.Status(step, "")
		}
		for {
			select {
			case <-ended:
				return
			case <-time.After(interval):
			}
			now := progress()
			if figures := m.figures(now, time.Now()); p.console.IsTerminal() {
				p.console.Status(step, step+" "+bar(now.Part)+figures)
			} else {
				artifact.Logger(ctx).Info(figures)
				interval = min(2*interval, lastLine)
			}
		}
	})
	return func() {
		close(ended)
		watcher.Wait()
	}
}

// meter reckons with this execution's work alone, not with that of earlier ones.
type meter struct {
	start time.Time
	first job.Progress
}

func (m meter) figures(p job.Progress, now time.Time) string {
	seconds, read := now.Sub(m.start).Seconds(), float64(max(p.Counts.Read-m.first.Counts.Read, 0))
	parts := []string{humanize.Comma(p.Counts.Read) + " records", humanize.Comma(int64(read/seconds)) + "/s"}
	if p.Lanes.Total > 1 {
		parts = append(parts, fmt.Sprintf("%d of %d partitions", p.Lanes.Completed+p.Lanes.Parked, p.Lanes.Total))
	}
	if p.Part > 0 {
		parts = append([]string{fmt.Sprintf("%d%%", int(100*p.Part))}, parts...)
	}
	if p.Part > 0 && read > 0 {
		left := float64(p.Counts.Read) * (1 - p.Part) / p.Part / (read / seconds)
		parts = append(parts, (time.Duration(min(left, 1e7)+1)*time.Second).String()+" left")
	}
	return strings.Join(parts, ", ")
}

func bar(part float64) string {
	if part == 0 {
		return ""
	}
	full := int(part * barWidth)
	return "[" + strings.Repeat("=", full) + strings.Repeat(" ", barWidth-full) + "] "
}
