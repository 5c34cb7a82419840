package jobspec

import (
	"context"
	"errors"
	"path/filepath"
	"strconv"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/chunk"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/job"
	"github.com/millrace/millrace/core/step"
	"github.com/millrace/millrace/executioncontext"
	"github.com/millrace/millrace/handler"
	"github.com/millrace/millrace/internal/transport"
	"github.com/millrace/millrace/internal/wire"
	"github.com/millrace/millrace/multithread"
	"github.com/millrace/millrace/partition"
	"github.com/millrace/millrace/plugins"
	"github.com/millrace/millrace/plugins/property"
	"github.com/millrace/millrace/remotechunk"
)

// Environment is what a job runs with.
type Environment struct {
	Registry plugins.Registry
	// Dir is where relative paths start.
	Dir string
	// Dial reaches the slaves. Package cli provides it, and only remote steps use it.
	Dial transport.Dialer
	// Overwrite lets a rerun replace rows that the target holds.
	Overwrite bool
}

// Built is a job that can run. [Built.Check] finds what else is wrong with it.
type Built struct {
	job.Job
	definition *Definition
	steps      []builtStep
}

type builtStep struct {
	Step
	blueprint *blueprint
	chunked   *step.Chunked
}

// Build puts parameters into the job. It touches no file, database or plugin.
// Every error is an [*Error].
func (d *Definition) Build(env Environment, parameters map[string]string) (*Built, error) {
	args, err := d.arguments(parameters)
	if err != nil {
		return nil, err
	}
	call := job.Call{Name: d.Name, Identity: args.identity, Parameters: args.public, Dir: env.Dir}
	if d.File != "" {
		if call.File, err = filepath.Abs(d.File); err != nil {
			return nil, &Error{Err: err}
		}
	}
	built := &Built{Job: job.Job{Call: call}, definition: d}
	for i, value := range d.steps {
		s, err := d.buildStep(env, args, value)
		if err != nil {
			return nil, d.stepMistake(i, err)
		}
		built.steps, built.Steps = append(built.steps, s), append(built.Steps, s.chunked)
	}
	return built, nil
}

// RemoteStep returns the name of a step that needs slaves, if there is one.
func (b *Built) RemoteStep() (string, bool) {
	for _, s := range b.steps {
		if s.Remote {
			return s.Name, true
		}
	}
	return "", false
}

func (d *Definition) buildStep(env Environment, args arguments, value property.Value) (builtStep, error) {
	s, err := decodeStep(value, func(settings property.Value) (property.Value, error) {
		return settings.Expand(func(name string) (string, error) { return resolve(artifact.Scope{Parameters: args.values}, name) })
	})
	if err != nil {
		return builtStep{}, err
	}
	b := &blueprint{
		Scope:     artifact.Scope{Job: d.Name, Step: s.Name, Dir: env.Dir, Parameters: map[string]string{}},
		ReaderRef: s.Reader, ProcessorRef: s.Processor, WriterRef: s.Writer, registry: env.Registry,
	}
	artifacts, _ := divide(value, artifactKeys...)
	names, _ := variablesOf(artifacts) // the definition has been checked
	for _, name := range names {
		if isParameter(name) {
			b.Scope.Parameters[name] = args.values[name]
		}
	}
	c := &step.Chunked{
		StepName: s.Name, Template: s.template(d.Name, b), Scaling: s.scaling(b, env.Dial), Overwrite: env.Overwrite,
		NeedsPartition: usesPartition(s.Reader.Properties, s.Processor.Properties, s.Writer.Properties),
		Fingerprint:    job.Fingerprint{Reader: fingerprint(s.Reader, args), Writer: fingerprint(s.Writer, args)},
	}
	if s.Partition != nil {
		c.Fingerprint.Partitioning = fingerprint(s.Partition.Partitioner, args)
	}
	if s.Remote {
		if err := refuseSecrets(artifacts, args); err != nil {
			return builtStep{}, err
		}
		c.Template.Definition, err = wire.Marshal(b)
	}
	return builtStep{s, b, c}, err
}

func (s Step) parks() bool { return s.OnFailure == "park" }

func (s Step) template(jobName string, b *blueprint) chunk.Step {
	t := chunk.Step{
		Title: jobName + "/" + s.Name, Size: s.Chunk, Park: s.parks() && s.Partition == nil, MaxRuns: s.MaxRuns,
		Independent: s.Independent, WriterPerLane: usesPartition(s.Writer.Properties), Artifacts: b,
	}
	if s.Skip != nil {
		t.Skip = fault.Skip{Filter: fault.Filter{Include: s.Skip.Include, Exclude: s.Skip.Exclude}, Limit: int64(s.Skip.Limit)}
	}
	if r := s.Retry; r != nil {
		t.Retry = fault.Retry{
			Filter: fault.Filter{Include: r.Include, Exclude: r.Exclude},
			Limit:  int(r.Limit), Backoff: r.Backoff, MaxBackoff: r.MaxBackoff, NoRollback: r.NoRollback,
		}
	}
	return t
}

func (s Step) scaling(b *blueprint, dial transport.Dialer) step.Scaling {
	switch {
	case s.Partition != nil:
		master := &partition.Master{Handler: handler.Local{}, ThrottleLimit: s.ThrottleLimit, LotSize: s.Partition.LotSize, Park: s.parks()}
		master.StepExecutionSplitter = s.splitter(b)
		if s.Remote {
			master.Handler = handler.Redis{Dial: dial}
		}
		return master
	case s.Remote:
		return remotechunk.Scaling(dial, s.ThrottleLimit)
	case s.ThrottleLimit > 1:
		return multithread.Scaling(s.ThrottleLimit)
	}
	return step.Single{Name: "sequential", Executor: step.Local(chunk.Inline{})}
}

// Mode names the step's scaling mode.
func (s Step) Mode() string { return s.scaling(nil, nil).Mode() }

func (s Step) splitter(b *blueprint) partition.StepExecutionSplitter {
	splitter := partition.StepExecutionSplitter{Partitioner: partition.Auto(b), GridSize: s.Partition.GridSize}
	if ref := s.Partition.Partitioner; ref.Name != autoPartitioner {
		splitter.Partitioner = func(ctx context.Context) (partition.Partitioner, error) {
			return build[artifact.Partitioner](ctx, b, plugins.RolePartitioner, ref, executioncontext.Context{})
		}
	}
	return splitter
}

// fingerprint digests an artifact's name and properties. The order of keys,
// secrets and the environment may change.
func fingerprint(ref plugins.Ref, args arguments) string {
	expanded, _ := ref.Properties.Expand(func(name string) (string, error) { // the definition has been checked
		if isParameter(name) {
			return args.public[name], nil
		}
		return "${" + name + "}", nil
	})
	texts := map[string]string{refKey: ref.Name}
	flatten(expanded, "", texts)
	return digest(texts)
}

func flatten(v property.Value, path string, texts map[string]string) {
	if v.Shape == property.Scalar {
		texts[path] = Mask(v.Text)
	}
	for i, item := range v.Items {
		flatten(item, path+"/"+strconv.Itoa(i), texts)
	}
	for _, e := range v.Entries {
		flatten(e.Value, path+"/"+e.Key, texts)
	}
}

// refuseSecrets keeps a remote step's passwords out of Redis.
func refuseSecrets(artifacts property.Value, args arguments) error {
	errSecret := errors.New("this holds a secret, which would travel to slaves through Redis; " +
		"write ${env.NAME} here, and set that variable for the master and each slave")
	expanded, err := artifacts.Expand(func(name string) (string, error) {
		if args.values[name] != args.public[name] {
			return "", errSecret
		}
		return args.values[name], nil
	})
	if err != nil {
		return err
	}
	return expanded.Walk(func(scalar property.Value) error {
		if password.MatchString(scalar.Text) {
			return errSecret
		}
		return nil
	})
}
