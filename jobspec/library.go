package jobspec

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/millrace/millrace/core/job"
	"github.com/millrace/millrace/internal/transport"
	"github.com/millrace/millrace/internal/transport/redisbus"
)

// Library finds jobs by name. It is the Loader of package operator.
type Library struct {
	// Jobs are found by their names.
	Jobs []Job
	// Folder holds job files, whose extension may be left out of their names.
	Folder      string
	Environment Environment
}

// Find returns the job of that name, or else that in the file of that name.
func (l Library) Find(name string) (*Definition, error) {
	for _, compiled := range l.Jobs {
		if compiled.Name == name {
			return compiled.Definition()
		}
	}
	if !filepath.IsAbs(name) && l.Folder != "" {
		name = filepath.Join(l.Folder, name)
	}
	for _, extension := range []string{"", ".xml", ".yaml", ".yml"} {
		if info, err := os.Stat(name + extension); err == nil && !info.IsDir() {
			return Load(name + extension)
		}
	}
	return Load(name)
}

// Load finds, builds and checks a job.
func (l Library) Load(ctx context.Context, name string, parameters map[string]string) (job.Job, error) {
	definition, err := l.Find(name)
	if err != nil {
		return job.Job{}, err
	}
	built, err := definition.Build(l.Environment, parameters)
	if err != nil {
		return job.Job{}, err
	}
	if step, remote := built.RemoteStep(); remote && l.Environment.Dial == nil {
		return job.Job{}, &Error{File: definition.File, Err: fmt.Errorf("step %s is remote, so the environment needs a Dial", step)}
	}
	_, err = built.Check(ctx)
	return built.Job, err
}

// Dialer is a master's way to its slaves.
type Dialer = transport.Dialer

// Redis returns the way to the slaves of a queue, which are started with the
// same --redis and --queue, and a function that closes it.
func Redis(url, queue string) (Dialer, func() error, error) {
	bus, err := redisbus.Open(url, queue)
	if err != nil {
		return nil, nil, err
	}
	return func(context.Context) (transport.MasterBus, error) { return bus, nil }, bus.Close, nil
}
