package route

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/plugins/internal/expression"
)

// router is what all kinds of route share. It does not change after Bind.
type router struct {
	targets []*target
}

func (r *router) Bind(ctx context.Context, setup artifact.Setup) (artifact.Traits, error) {
	all := artifact.Traits{Independent: true}
	step, tables := setup.Step, 0
	for _, t := range r.targets {
		var err error
		if t.source != nil {
			if t.condition, err = t.source.Filter(t.String(), expression.Scope{Schema: setup.Schema}); err != nil {
				return all, t.mistake(err, "when")
			}
		}
		// The first table keeps the step's checkpoints. What the others keep needs other names.
		sum := sha256.Sum256(fmt.Append(nil, step, "/", t.index))
		setup.Step = hex.EncodeToString(sum[:13])
		if _, isTable := t.writer.(artifact.TxWriter); isTable {
			if tables++; tables == 1 {
				setup.Step = step
			}
		}
		if t.traits, err = t.writer.Bind(ctx, setup); err != nil {
			return all, t.under(err)
		}
		all.Independent = all.Independent && t.traits.Independent
		all.Replaces, all.Stateful = all.Replaces || t.traits.Replaces, all.Stateful || t.traits.Stateful
		if t.traits.Path == "" {
			continue
		}
		if slices.ContainsFunc(r.targets[:t.index], func(o *target) bool { return o.traits.Path == t.traits.Path }) {
			return all, t.mistake(errors.New("an earlier target writes this file too; join their conditions with or"), "writer")
		}
		if !all.Spooled {
			all.Spooled, all.Path, all.Header = true, t.traits.Path, []byte("route 1\n")
		}
		all.Header = fmt.Appendf(all.Header, "%d %x\n", t.index, sha256.Sum256(t.traits.Header))
	}
	return all, nil
}

func (r *router) Close() (err error) {
	for _, t := range r.targets {
		err = errors.Join(err, artifact.Close(t.writer))
	}
	return err
}

// share is the records of a batch that one target takes.
type share struct {
	*target
	rows []int32
}

// of returns the share's records.
func (s share) of(batch record.Batch) record.Batch {
	if len(s.rows) == batch.Len() {
		return batch
	}
	return batch.Select(s.rows)
}

// blame turns an error about the share into one about the batch.
func (s share) blame(err error) error {
	named := fmt.Errorf("%s: %w", s.target, err)
	if item, ok := fault.ItemOf(err); ok && item >= 0 && item < len(s.rows) {
		return fault.AtItem(int(s.rows[item]), named)
	}
	return named
}

// divide returns each target's share. With an error that names a record, the
// first that cannot be routed, the shares are right up to that one.
func (r *router) divide(ctx context.Context, batch record.Batch) ([]share, error) {
	shares, taken := make([]share, len(r.targets)), make([]bool, batch.Len())
	failure := artifact.Failure{Index: batch.Len()}
	for i, t := range r.targets {
		if shares[i].target = t; t.condition == nil {
			continue
		}
		rows, failures, err := t.condition.Select(ctx, batch)
		if err != nil {
			return nil, err
		}
		if shares[i].rows = rows; len(failures) > 0 && failures[0].Index < failure.Index {
			failure = failures[0]
		}
		for _, row := range rows {
			taken[row] = true
		}
	}
	caught := false
	for i, t := range r.targets {
		if t.condition != nil {
			continue
		}
		caught, shares[i].rows = true, make([]int32, 0, len(taken))
		for row := range taken {
			if !t.Otherwise || !taken[row] {
				shares[i].rows = append(shares[i].rows, int32(row))
			}
		}
	}
	if row := slices.Index(taken[:failure.Index], false); row >= 0 && !caught {
		return shares, fault.AtItem(row, Unrouted.Errorf("no target takes this record (the first asks for %s); "+
			"add one with `otherwise: true`, or filter such records out", r.targets[0].condition.Explain(batch, row)))
	}
	if failure.Error != nil {
		return shares, fault.AtItem(failure.Index, failure.Error.Err())
	}
	return shares, nil
}
