package chunk

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/executioncontext"
)

// Processor is the ChunkProcessor: a worker's half of a lane. It decodes,
// processes and stages chunks, and is safe for concurrent use.
type Processor struct {
	step      *Step
	partition Partition
	processor artifact.Processor // nil if the step has none
	writer    artifact.Writer
	traits    artifact.Traits
	output    record.Schema // of what the writer is given
	hooks     *attendants
	endHooks  func() error // nil unless the hooks are its own

	mu          sync.Mutex
	reader      artifact.Reader // made for the first raw cut, only to decode
	plainIsOpen bool
}

// NewProcessor makes and binds a partition's processor and writer.
func NewProcessor(ctx context.Context, step *Step, partition Partition) (*Processor, error) {
	p := &Processor{step: step, partition: partition, hooks: &attendants{step: step}}
	if err := guard(func() error { return p.bind(ctx) }); err != nil {
		closeInto(&err, p)
		return nil, err
	}
	return p, nil
}

// Listen gives the processor listeners of its own, for a slave that is sent chunks.
func (p *Processor) Listen(ctx context.Context) (err error) {
	p.hooks, p.endHooks, err = p.step.attend(ctx, p.partition)
	return err
}

// BindError is an artifact's refusal of the records that it would be given, or
// its failure to look at its target.
type BindError struct {
	Phase artifact.Phase
	Err   error
}

func (e *BindError) Error() string { return e.Err.Error() }
func (e *BindError) Unwrap() error { return e.Err }

func (p *Processor) bind(ctx context.Context) error {
	setup := artifact.Setup{Schema: p.step.Schema, Step: p.step.writerKey(p.partition.Index), Late: p.step.Late}
	var err error
	if p.processor, err = p.step.Artifacts.Processor(ctx, p.partition.Values); err != nil {
		return err
	}
	if p.processor != nil {
		if setup.Schema, err = p.processor.Bind(ctx, setup.Schema); err != nil {
			return &BindError{artifact.PhaseProcess, err}
		}
	}
	p.output = setup.Schema
	if p.writer, err = p.step.Artifacts.Writer(ctx, p.partition.Values); err != nil {
		return err
	}
	if p.traits, err = p.writer.Bind(ctx, setup); err != nil {
		return &BindError{artifact.PhaseWrite, err}
	}
	p.traits.Independent = (p.traits.Independent || p.step.Independent) && !p.traits.Stateful
	if GuaranteeOf(p.writer) == "" {
		return fault.Fatal.Errorf("a %T is not a FileWriter, a TxWriter or a PlainWriter", p.writer)
	}
	return nil
}

// Partition returns the partition whose chunks p prepares.
func (p *Processor) Partition() Partition { return p.partition }

// Traits returns the bound writer's.
func (p *Processor) Traits() artifact.Traits { return p.traits }

// NeedsCommit reports whether a staged chunk must be kept for its commit.
// Others can be released once their contribution has been taken.
func (p *Processor) NeedsCommit() bool {
	_, transactional := p.writer.(artifact.TxWriter)
	return transactional
}

// Prepare does all that can be done for a chunk before its turn. The errors of
// records are in the contribution; one that is returned is the chunk's own.
func (p *Processor) Prepare(ctx context.Context, chunk Chunk) (Prepared, error) {
	start := time.Now()
	w := &work{Processor: p, chunk: chunk}
	err := w.inTime(w.sheet.Attach(ctx), func(ctx context.Context) error {
		if err := w.decode(ctx); err != nil {
			return err
		}
		if err := w.process(ctx); err != nil {
			return err
		}
		return w.stageAhead(ctx)
	})
	return w.prepared(ctx, start, err)
}

// park prepares a chunk by parking all of its records.
func (p *Processor) park(ctx context.Context, chunk Chunk, reason error) (Prepared, error) {
	w := &work{Processor: p, chunk: chunk}
	for index := range chunk.Cut.Count {
		w.failures = append(w.failures, failure{index: index, phase: artifact.PhaseProcess, err: reason, fate: parked})
	}
	return w.prepared(ctx, time.Now(), nil)
}

func (p *Processor) decoder(ctx context.Context) (artifact.Decoder, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.reader == nil {
		reader, err := p.step.Artifacts.Reader(ctx, p.partition.Values)
		if err != nil {
			return nil, err
		}
		p.reader = reader
	}
	decoder, ok := p.reader.(artifact.Decoder)
	if !ok {
		return nil, errNoDecoder
	}
	return decoder, nil
}

var errNoDecoder = fault.Fatal.Errorf("the reader returned raw records, but is not a Decoder")

// openPlain opens a plain writer, unless that has been done.
func (p *Processor) openPlain(ctx context.Context, w artifact.PlainWriter, state executioncontext.Context) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.plainIsOpen {
		return nil
	}
	err := guard(func() error { return w.Open(ctx, state) })
	p.plainIsOpen = err == nil
	return err
}

// Close closes the artifacts, once every chunk has been released.
func (p *Processor) Close() (err error) {
	closeInto(&err, p.writer)
	closeInto(&err, p.processor)
	closeInto(&err, p.reader)
	if p.endHooks != nil {
		err = cmp.Or(err, p.endHooks())
	}
	return err
}

// Guarantee is what a writer promises after a crash.
type Guarantee string

// The guarantees.
const (
	ExactlyOnce Guarantee = "exactly once"
	AtLeastOnce Guarantee = "at least once"
	// RunsAgain is a batchlet's.
	RunsAgain Guarantee = "runs again after a crash"
)

// GuaranteeOf returns a writer's guarantee, which needs no Bind.
func GuaranteeOf(w artifact.Writer) Guarantee {
	switch w.(type) {
	case artifact.TxWriter, artifact.FileWriter:
		return ExactlyOnce
	case artifact.PlainWriter:
		return AtLeastOnce
	}
	return ""
}
