// Package host runs a folder of plugins and offers their artifacts as if they
// were compiled in.
//
// One process for each executable serves all its instances. When that process
// dies, freezes or overruns, calls on those instances fail with class
// fault.Interrupted, and the next instance starts a new process. A reply that
// breaks the contracts of package artifact is an error of class fault.Fatal.
package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/plugins"
)

// Config says where plugins are and what they may have.
type Config struct {
	// Dir is the folder. Every executable directly in it, unless hidden, is a
	// plugin. If it has a SHA256SUMS file, only those that match it are run.
	Dir string
	// Env names the variables of this process that plugins get, beyond those
	// that say where programs, temporary files and locales are.
	Env []string
	// CallTimeout ends a plugin that takes longer over one call, other than a
	// batchlet's run. Zero is no limit.
	CallTimeout time.Duration
	// Log takes the plugins' logs and output. It is slog.Default if nil.
	Log *slog.Logger
}

// Folder is the plugins of one folder. It is safe for concurrent use.
type Folder struct {
	config Config
	// life ends with Close, and every process with it.
	life    context.Context
	end     context.CancelCauseFunc
	running sync.WaitGroup
	closing sync.Mutex // keeps Close from missing what is just starting

	discovery  sync.Once
	discovered chan struct{}
	artifacts  []plugins.Artifact
	problems   error
}

var errClosed = errors.New("the host has closed its plugins")

// Open checks that config.Dir is a folder. It starts nothing.
func Open(config Config) (*Folder, error) {
	dir, err := filepath.Abs(config.Dir)
	if err != nil {
		return nil, fmt.Errorf("plugins folder: %w", err)
	}
	if info, err := os.Stat(dir); err != nil {
		return nil, fmt.Errorf("plugins folder: %w", err)
	} else if !info.IsDir() {
		return nil, fmt.Errorf("plugins folder: %s is a file; name the folder that holds it", config.Dir)
	}
	for _, name := range config.Env {
		if name, _, hasValue := strings.Cut(name, "="); hasValue {
			return nil, fmt.Errorf("plugins are granted variables by name alone; export %s, and leave its value out here", name)
		}
	}
	config.Dir, config.Log = dir, cmp.Or(config.Log, slog.Default())
	f := &Folder{config: config, discovered: make(chan struct{})}
	f.life, f.end = context.WithCancelCause(context.Background())
	return f, nil
}

// Artifacts starts the plugins at its first call, and keeps their answer. An
// error names the files that are of no use, and comes with what the others offer.
func (f *Folder) Artifacts(ctx context.Context) ([]plugins.Artifact, error) {
	f.discovery.Do(func() {
		go func() {
			defer close(f.discovered)
			f.artifacts, f.problems = f.discover()
		}()
	})
	select {
	case <-f.discovered:
		return slices.Clip(f.artifacts), f.problems
	case <-ctx.Done():
		return nil, fault.Interrupted.Wrap(ctx.Err())
	}
}

// Close ends the plugins, by force if they take more than two seconds. Close
// their artifacts first.
func (f *Folder) Close() error {
	f.closing.Lock()
	f.end(errClosed)
	f.closing.Unlock()
	f.running.Wait()
	return nil
}

// supervise runs a process's keeper, which Close waits for.
func (f *Folder) supervise(keeper func()) error {
	f.closing.Lock()
	defer f.closing.Unlock()
	if f.life.Err() != nil {
		return errClosed
	}
	f.running.Go(keeper)
	return nil
}

func (f *Folder) discover() ([]plugins.Artifact, error) {
	entries, err := os.ReadDir(f.config.Dir)
	if err != nil {
		return nil, fault.Fatal.Errorf("plugins folder: %w", err)
	}
	offers := make([][]plugins.Artifact, len(entries))
	problems := make([]error, len(entries))
	var asking sync.WaitGroup
	for i, entry := range entries {
		path := filepath.Join(f.config.Dir, entry.Name())
		if isPlugin(path) {
			asking.Go(func() { offers[i], problems[i] = newProgram(f, path).artifacts(f.life) })
		}
	}
	asking.Wait()

	offeredBy := map[string][]string{}
	for i, offer := range offers {
		for _, a := range offer {
			offeredBy[title(a.Info)] = append(offeredBy[title(a.Info)], entries[i].Name())
		}
	}
	for _, name := range slices.Sorted(maps.Keys(offeredBy)) {
		if files := offeredBy[name]; len(files) > 1 {
			problems = append(problems, fmt.Errorf("the %s is offered by %s in %s; remove or rename all but one", name, strings.Join(files, " and "), f.config.Dir))
		}
	}
	for _, problem := range problems {
		if problem != nil && f.life.Err() == nil {
			f.config.Log.Warn("a plugin cannot be used", "error", problem)
		}
	}
	ambiguous := func(a plugins.Artifact) bool { return len(offeredBy[title(a.Info)]) > 1 }
	return slices.DeleteFunc(slices.Concat(offers...), ambiguous), fault.Fatal.Wrap(errors.Join(problems...))
}

func isPlugin(path string) bool {
	name := filepath.Base(path)
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && isExecutable(info) && !strings.HasPrefix(name, ".") && name != sumsFile
}

func title(info plugins.Info) string { return fmt.Sprintf("%s %q", info.Role, info.Name) }
