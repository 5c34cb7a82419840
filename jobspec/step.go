package jobspec

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/chunk"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/job"
	"github.com/millrace/millrace/core/step"
	"github.com/millrace/millrace/executioncontext"
	"github.com/millrace/millrace/handler"
	"github.com/millrace/millrace/multithread"
	"github.com/millrace/millrace/partition"
	"github.com/millrace/millrace/plugins"
	"github.com/millrace/millrace/plugins/property"
	"github.com/millrace/millrace/remotechunk"
)

// builtStep is a step that can run.
type builtStep struct {
	Step
	blueprint *blueprint
	// master holds the partitioner, the analyzer and the reducer.
	master []use
	run    *step.Step
}

func (s Step) isBatchlet() bool { return s.Batchlet.Name != "" }
func (s Step) parks() bool      { return s.OnFailure == "park" }

// hasSlices reports whether a partition handler runs the step's lanes. A remote
// batchlet is one slice.
func (s Step) hasSlices() bool { return s.Partition != nil || s.isBatchlet() && s.Remote }

func (b *builder) step(n *node) (*builtStep, error) {
	s := &builtStep{Step: n.step}
	listeners := listenerUses(s.Listeners)
	s.blueprint = &blueprint{
		Maker:   b.maker(n.name, n.value),
		Chunked: slices.Concat(usesOf(plugins.RoleReader, s.Reader), usesOf(plugins.RoleProcessor, s.Processor), usesOf(plugins.RoleWriter, s.Writer)),
		Hooked:  slices.Concat(usesOf(plugins.RoleBatchlet, s.Batchlet), usesOf(plugins.RoleCheckpointAlgorithm, s.CheckpointAlgorithm)),
	}
	if !s.isBatchlet() || !s.hasSlices() {
		s.blueprint.Hooked = append(s.blueprint.Hooked, listeners...)
	}
	s.run = &step.Step{
		StepName: s.Name, Template: s.template(b.definition.Name, s.blueprint), Scaling: s.scaling(s.blueprint, b.env.Dial), Overwrite: b.env.Overwrite,
		NeedsPartition: s.Partition != nil && uses(partitionPrefix, s.Reader, s.Processor, s.Writer), Partitioned: s.Partition != nil,
		Fingerprint: job.Fingerprint{Reader: fingerprint(s.Reader, b.args), Writer: fingerprint(s.Writer, b.args)},
		Inherits:    keysUnder(contextPrefix, s.Reader, s.Writer),
	}
	for _, e := range n.value.Get("properties").Entries {
		// A secret stays in the master, and never enters a context's state.
		if ref := (plugins.Ref{Properties: e.Value}); uses(partitionPrefix, ref) && !uses(envPrefix, ref) && refuseSecrets(e.Value, b.args) == nil {
			s.blueprint.Bound.Entries = append(s.blueprint.Bound.Entries, e)
		}
	}
	if s.isBatchlet() {
		s.run.Guarantee = chunk.RunsAgain
	}
	if s.hasSlices() {
		s.master = listeners
	}
	if p := s.Partition; p != nil {
		s.blueprint.Hooked = append(s.blueprint.Hooked, usesOf(plugins.RoleCollector, p.Collector, "partition")...)
		s.master = slices.Concat(s.master, usesOf(plugins.RoleAnalyzer, p.Analyzer, "partition"), usesOf(plugins.RoleReducer, p.Reducer, "partition"))
		planner := p.Partitioner
		if s.run.Replan = p.Replan; p.Replan {
			planner.Properties = property.Value{}
		}
		s.run.Fingerprint.Partitioning = fingerprint(planner, b.args)
		s.run.Inherits = append(s.run.Inherits, keysUnder(contextPrefix, planner)...)
	}
	if s.RejectFile != "" {
		if err := b.reportRejects(s); err != nil {
			return nil, err
		}
	}
	if s.hasSlices() {
		s.run.Master = s.blueprint.Maker.source(s.master)
	}
	if !s.Remote {
		return s, nil
	}
	sent := *s.blueprint
	sent.Maker.Scope.Parameters = b.args.usedBy(sent.Bound)
	for _, u := range slices.Concat(sent.Chunked, sent.Hooked) {
		if err := refuseSecrets(u.Ref.Properties, b.args); err != nil {
			return nil, property.At(err, u.Path...)
		}
		maps.Copy(sent.Maker.Scope.Parameters, b.args.usedBy(u.Ref.Properties))
	}
	s.run.Define = sent.define
	return s, nil
}

func (s Step) template(jobName string, b *blueprint) chunk.Step {
	t := chunk.Step{
		Title: jobName + "/" + s.Name, Size: s.Chunk, TimeLimit: s.TimeLimit, Timeout: s.ChunkTimeout, Batchlet: s.isBatchlet(),
		Park: s.parks() && s.Partition == nil, MaxRuns: s.MaxRuns,
		Independent: s.Independent, WriterPerLane: s.Partition != nil && uses(partitionPrefix, s.Writer), Artifacts: b,
	}
	if s.Skip != nil {
		t.Skip = fault.Skip{Filter: fault.Filter{Include: s.Skip.Include, Exclude: s.Skip.Exclude}, Limit: int64(s.Skip.Limit)}
	}
	if r := s.Retry; r != nil {
		t.Retry = fault.Retry{
			Filter: fault.Filter{Include: r.Include, Exclude: r.Exclude},
			Limit:  int(r.Limit), Backoff: r.Backoff, MaxBackoff: r.MaxBackoff, NoRollback: r.NoRollback, Total: r.Total, ThenSkip: r.ThenSkip,
		}
		if r.Attempts > 0 {
			t.Retry.Limit = r.Attempts - 1
		}
	}
	return t
}

func (s Step) scaling(b *blueprint, dial Dialer) step.Scaling {
	switch {
	case s.hasSlices():
		master := &partition.Master{
			StepExecutionSplitter: s.splitter(b), Handler: handler.Local{},
			ThrottleLimit: s.ThrottleLimit, Park: s.parks(), Continue: s.OnFailure == "continue",
		}
		if s.Partition != nil {
			master.LotSize = s.Partition.LotSize
		}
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

// partitioner returns the use of a partitioner that is an artifact.
func (s Step) partitioner() []use {
	if s.Partition == nil || s.Partition.Partitioner.Name == autoPartitioner {
		return nil
	}
	return usesOf(plugins.RolePartitioner, s.Partition.Partitioner, "partition")
}

func (s Step) splitter(b *blueprint) partition.StepExecutionSplitter {
	if s.Partition == nil {
		return partition.StepExecutionSplitter{Partitioner: func(context.Context) (partition.Partitioner, error) { return whole{}, nil }}
	}
	splitter := partition.StepExecutionSplitter{Partitioner: partition.Auto(b), GridSize: s.Partition.GridSize}
	for _, u := range s.partitioner() {
		splitter.Partitioner = func(ctx context.Context) (partition.Partitioner, error) {
			return build[artifact.Partitioner](ctx, b.Maker, u, executioncontext.Context{})
		}
	}
	return splitter
}

// whole is the partitioner of a step that is not divided.
type whole struct{}

func (whole) Partition(context.Context, int) ([]executioncontext.Context, error) {
	return make([]executioncontext.Context, 1), nil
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
	texts := map[string]string{plugins.RefKey: ref.Name}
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
func refuseSecrets(properties property.Value, args arguments) error {
	errSecret := errors.New("this holds a secret, which would travel to slaves through Redis; " +
		"write ${env.NAME} here, and set that variable for the master and each slave")
	expanded, err := properties.Expand(func(name string) (string, error) {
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
