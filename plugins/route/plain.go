package route

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/executioncontext"
)

// plain is the artifact.PlainWriter of a route whose targets all are.
type plain struct {
	*router

	mu sync.Mutex
	// ahead holds, for each target, the keys that it has written in calls that then
	// failed at another. The engine gives those records again, and the target is spared them.
	ahead []map[string]struct{}
}

func (p *plain) Open(ctx context.Context, state executioncontext.Context) error {
	for _, t := range p.targets {
		var own executioncontext.Context
		if encoded, ok := executioncontext.Lookup[[]byte](state, strconv.Itoa(t.index)); ok {
			if err := own.UnmarshalMsgpack(encoded); err != nil {
				return fault.Fatal.Errorf("the checkpoint of %s: %w", t, err)
			}
		}
		if err := t.writer.(artifact.PlainWriter).Open(ctx, own); err != nil {
			return fmt.Errorf("%s: %w", t, err)
		}
	}
	return nil
}

func (p *plain) State(ctx context.Context) (state executioncontext.Context, _ error) {
	for _, t := range p.targets {
		if !t.traits.Stateful {
			continue
		}
		own, err := t.writer.(artifact.PlainWriter).State(ctx)
		var encoded []byte
		if err == nil {
			encoded, err = own.MarshalMsgpack()
		}
		if err != nil {
			return state, fmt.Errorf("%s: %w", t, err)
		}
		state = state.With(executioncontext.Set(strconv.Itoa(t.index), encoded))
	}
	return state, nil
}

// Write gives all targets the records before the first that fails, as its error promises.
func (p *plain) Write(ctx context.Context, batch record.Batch, keys []string) error {
	shares, failure := p.divide(ctx, batch)
	end := done(failure, len(keys))
	written := make([][]int32, len(shares))
	for i, s := range shares {
		if s.rows = p.owed(s, keys, end); len(s.rows) == 0 {
			continue
		}
		own := make([]string, len(s.rows))
		for j, row := range s.rows {
			own[j] = keys[row]
		}
		err := s.writer.(artifact.PlainWriter).Write(ctx, s.of(batch), own)
		if written[i] = s.rows[:done(err, len(own))]; err != nil {
			failure = s.blame(err)
			end = done(failure, len(keys))
		}
	}
	return p.settle(written, keys, end, failure)
}

// done returns how many of so many records a write has written, given its error.
func done(err error, records int) int {
	if err == nil {
		return records
	}
	if item, _ := fault.ItemOf(err); item >= 0 && item < records {
		return item
	}
	return 0
}

// owed returns the rows of a share before end that its target has not written.
func (p *plain) owed(s share, keys []string, end int) []int32 {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.DeleteFunc(s.rows, func(row int32) bool {
		_, has := p.ahead[s.index][keys[row]]
		return has || int(row) >= end
	})
}

// settle notes what was written from end on, and returns the error of the call.
func (p *plain) settle(written [][]int32, keys []string, end int, failure error) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	_, named := fault.ItemOf(failure)
	refused := fault.Any.Has(failure) && !fault.Transient.Has(failure) && (named || len(keys) == 1)
	for i, rows := range written {
		ahead := p.ahead[i]
		for row := 0; row < end && len(ahead) > 0; row++ {
			delete(ahead, keys[row])
		}
		for _, row := range rows {
			if int(row) >= end {
				ahead[keys[row]] = struct{}{}
			}
		}
		if !refused {
			continue
		}
		if _, has := ahead[keys[end]]; has {
			return fault.Fatal.Errorf("%w; %s has written this record and cannot take it back, so it cannot be set aside: "+
				"list first the target that may refuse records", failure, p.targets[i])
		}
	}
	return failure
}
