package cli

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/job"
	"github.com/millrace/millrace/internal/api"
	"github.com/millrace/millrace/internal/console"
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
	pace := api.Reckon(p, p.Counts.Read-m.first.Counts.Read, now.Sub(m.start))
	return figures(api.Step{Counts: api.CountsOf(p.Counts), Partitions: api.PartitionCounts(p.Lanes), Pace: pace})
}

func figures(step api.Step) string {
	parts := []string{humanize.Comma(step.Read) + " records", humanize.Comma(int64(step.Rate)) + "/s"}
	if n := step.Partitions; n.Total > 1 {
		parts = append(parts, fmt.Sprintf("%d of %d partitions", n.Completed+n.Parked, n.Total))
	}
	if step.Part > 0 {
		parts = append([]string{fmt.Sprintf("%d%%", int(100*step.Part))}, parts...)
	}
	if step.SecondsLeft > 0 {
		parts = append(parts, (time.Duration(step.SecondsLeft)*time.Second).String()+" left")
	}
	if step.Waiting != "" {
		parts = append(parts, "waiting for "+step.Waiting)
	}
	return strings.Join(parts, ", ")
}

// remoteMeter shows the progress of a job that runs in another process.
type remoteMeter struct {
	*program
	log *slog.Logger

	status   job.Status
	interval time.Duration
	due      time.Time // of the next line in the log
}

// followed owns the status line of a [remoteMeter].
const followed = "followed"

func (m *remoteMeter) show(s api.Summary) {
	if s.Status != m.status {
		if m.status != "" && s.Status.Running() {
			m.log.Info("the job is "+string(s.Status), "execution", s.Execution)
		}
		m.status, m.interval, m.due = s.Status, firstLine, time.Now().Add(firstLine)
	}
	var parts []string
	logs := !m.console.IsTerminal() && time.Now().After(m.due)
	for _, step := range s.Steps {
		if step.Status != job.Started {
			continue
		}
		if parts = append(parts, console.Clean(step.Name+" "+bar(step.Part)+figures(step))); logs {
			m.log.Info(figures(step), "step", step.Name)
		}
	}
	if logs {
		m.interval = min(2*m.interval, lastLine)
		m.due = time.Now().Add(m.interval)
	}
	if m.console.IsTerminal() {
		m.console.Status(followed, strings.Join(parts, " | "))
	}
}

func (m *remoteMeter) clear() { m.console.Status(followed, "") }

func bar(part float64) string {
	if part == 0 {
		return ""
	}
	full := int(part * barWidth)
	return "[" + strings.Repeat("=", full) + strings.Repeat(" ", barWidth-full) + "] "
}
