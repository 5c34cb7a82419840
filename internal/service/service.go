// Package service carries out what operators ask, on a repository and in this
// process. The commands use it directly, and a controller serves it over HTTP.
package service

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"

	"github.com/millrace/millrace/core/job"
	"github.com/millrace/millrace/internal/api"
	"github.com/millrace/millrace/jobspec"
	"github.com/millrace/millrace/repository"
)

// Catalog finds jobs.
type Catalog interface {
	// Find returns the job that a user has named.
	Find(name string) (*jobspec.Definition, error)
	// FindAgain returns the job of an execution, as it is now.
	FindAgain(call job.Call) (*jobspec.Definition, error)
}

// Config is what a [Service] works with.
type Config struct {
	// Repository is a SQLite file or a URL. A file is made only once there is something to store.
	Repository  string
	Catalog     Catalog
	Environment jobspec.Environment
	// Vet, unless nil, may refuse a job that is valid, before it is launched.
	Vet func(context.Context, api.Verb, *jobspec.Built) error
	// Watch is job.Operator's.
	Watch func(ctx context.Context, step string, progress func() job.Progress) (done func())
}

// Service implements [api.Service]. It is safe for concurrent use.
type Service struct {
	config Config

	opening sync.Mutex
	opened  *repository.Store
}

var _ api.Service = (*Service)(nil)

// New opens nothing yet.
func New(config Config) *Service { return &Service{config: config} }

// Close closes the repository.
func (s *Service) Close() error {
	if s.opened == nil {
		return nil
	}
	return s.opened.Close()
}

// errNoRepository spares the operations that only look from making one.
var errNoRepository = errors.New("no job has run with it; name another with --repo")

// Store returns the repository, which it makes if need be.
func (s *Service) Store(ctx context.Context) (*repository.Store, error) { return s.open(ctx, true) }

func (s *Service) open(ctx context.Context, create bool) (_ *repository.Store, err error) {
	s.opening.Lock()
	defer s.opening.Unlock()
	if s.opened != nil {
		return s.opened, nil
	}
	location := s.config.Repository
	if _, err := os.Stat(location); !create && !repository.IsURL(location) && errors.Is(err, fs.ErrNotExist) {
		return nil, api.Mistakef("repository %s: %w", location, errNoRepository)
	}
	if s.opened, err = repository.Open(ctx, location); err != nil {
		return nil, fmt.Errorf("open the repository: %w", err)
	}
	return s.opened, nil
}

// listed returns what each entry of a list is shown as. Without a repository there are none.
func listed[Stored, Shown any](ctx context.Context, s *Service, list func(*repository.Store) ([]Stored, error), show func(Stored) Shown) ([]Shown, error) {
	store, err := s.open(ctx, false)
	if errors.Is(err, errNoRepository) {
		return []Shown{}, nil
	} else if err != nil {
		return nil, err
	}
	stored, err := list(store)
	return each(stored, show), err
}

// each never returns nil, which would be null in JSON.
func each[From, To any](all []From, convert func(From) To) []To {
	converted := make([]To, len(all))
	for i, one := range all {
		converted[i] = convert(one)
	}
	return converted
}

func (s *Service) execution(ctx context.Context, id int64) (*repository.Store, job.Execution, error) {
	store, err := s.open(ctx, false)
	if err != nil {
		return nil, job.Execution{}, err
	}
	e, err := store.Execution(ctx, id)
	return store, e, err
}

// newest returns the last execution of the instance of an execution.
func (s *Service) newest(ctx context.Context, id int64) (*repository.Store, job.Execution, error) {
	store, e, err := s.execution(ctx, id)
	if err == nil && e.Newest != id {
		return s.execution(ctx, e.Newest)
	}
	return store, e, err
}

func operatorOn(store *repository.Store) *job.Operator { return &job.Operator{Repository: store} }
