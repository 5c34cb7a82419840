//go:build unix

// Package probe is the ledger processor with switches for trouble.
package probe

import (
	"context"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/item"
	"github.com/millrace/millrace/examples/ledger"
	"github.com/millrace/millrace/plugins"
	"github.com/millrace/millrace/plugins/property"
)

type config struct {
	// Pace is the time that each chunk takes.
	Pace time.Duration
	// Traps lie at entries' IDs.
	Traps []trap
}

// trap acts whenever its entry is processed, until the file Off exists.
type trap struct {
	At int64
	Do string `enum:"wait,die,freeze,panic,fail"`
	// Sprung is a file that the trap makes. If it is Off too, the trap acts once.
	Sprung, Off property.Path
}

// Processor is named probe.
var Processor = plugins.Processor("probe", func(_ context.Context, c config) (artifact.Processor, error) {
	return item.NewChunkProcessor(c)
})

func (c config) ProcessChunk(ctx context.Context, entries []ledger.Entry) ([]item.Result[ledger.Charged], error) {
	time.Sleep(c.Pace)
	results := make([]item.Result[ledger.Charged], len(entries))
	for i, entry := range entries {
		results[i].Item, results[i].Err = ledger.Charge(ctx, entry)
		if at := slices.IndexFunc(c.Traps, func(t trap) bool { return t.At == entry.ID && t.armed() }); at >= 0 {
			if err := c.Traps[at].spring(ctx); err != nil {
				results[i].Err = err
			}
		}
	}
	return results, ctx.Err()
}

func (t trap) armed() bool {
	_, err := os.Stat(string(t.Off))
	return err != nil
}

func (t trap) spring(ctx context.Context) error {
	if t.Sprung != "" {
		if err := os.WriteFile(string(t.Sprung), nil, 0o600); err != nil {
			return err
		}
	}
	switch t.Do {
	case "die":
		_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
		select {}
	case "freeze":
		err := syscall.Kill(os.Getpid(), syscall.SIGSTOP)
		time.Sleep(20 * time.Millisecond) // the signal may reach this thread last
		return err
	case "panic":
		panic("the probe panics")
	case "fail":
		return fault.Transient.Errorf("the probe fails")
	}
	for t.armed() && ctx.Err() == nil {
		time.Sleep(5 * time.Millisecond)
	}
	return nil
}
