package expr

import (
	"context"
	"slices"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/plugins/internal/expression"
)

// processor takes a batch through one expression at a time. It does not change
// after Bind.
type processor struct {
	config Config
	filter condition
	sets   []assignment
	rules  []rule
	report report
	output []int // the columns that are not dropped
}

type condition struct {
	source *expression.Expression
	*expression.Condition
}

type rule struct {
	condition
	message string
}

type assignment struct {
	source *expression.Expression
	*expression.Value
	column int
}

func (p *processor) Process(ctx context.Context, input record.Batch) (artifact.Output, error) {
	out := progress{Batch: slices.Clone(input)}
	if p.filter.Condition != nil {
		rows, failures, err := p.filter.Select(ctx, out.Batch)
		if err != nil {
			return artifact.Output{}, err
		}
		out.narrow(rows, failures)
	}
	for _, set := range p.sets {
		column, failures, err := set.Column(ctx, out.Batch)
		if err != nil {
			return artifact.Output{}, err
		}
		out.Batch = put(out.Batch, set.column, column)
		out.fail(failures)
	}
	for _, r := range p.rules {
		rows, failures, err := r.Select(ctx, out.Batch)
		if err != nil {
			return artifact.Output{}, err
		}
		for _, row := range others(out.Batch.Len(), rows, failures) {
			failures = append(failures, artifact.Fail(int(row), Validation.Errorf("%s (%s)", r.message, r.Explain(out.Batch, int(row)))))
		}
		out.narrow(rows, failures)
	}
	if err := p.report.raise(ctx, &out); err != nil {
		return artifact.Output{}, err
	}
	for i, column := range p.output {
		out.Batch[i] = out.Batch[column]
	}
	out.Batch = out.Batch[:len(p.output)]
	slices.SortFunc(out.Failures, byIndex)
	return artifact.Output(out), nil
}

func byIndex(a, b artifact.Failure) int { return a.Index - b.Index }

// progress is an output whose Batch holds the records that are still in play.
type progress artifact.Output

// narrow goes on with the given rows. Both arguments index the current batch.
func (p *progress) narrow(rows []int32, failures []artifact.Failure) {
	if len(rows) == p.Batch.Len() {
		return
	}
	p.Batch = p.Batch.Select(rows)
	if p.Kept != nil {
		for i := range failures {
			failures[i].Index = int(p.Kept[failures[i].Index])
		}
		for i, row := range rows {
			rows[i] = p.Kept[row]
		}
	}
	p.Kept, p.Failures = rows, append(p.Failures, failures...)
}

// fail goes on without the records that have failed.
func (p *progress) fail(failures []artifact.Failure) {
	if failures != nil {
		p.narrow(others(p.Batch.Len(), nil, failures), failures)
	}
}

// source returns the index in the input of a row of the current batch.
func (p *progress) source(row int) int {
	if p.Kept == nil {
		return row
	}
	return int(p.Kept[row])
}

// others returns the rows below count that are in neither ascending list.
func others(count int, rows []int32, failures []artifact.Failure) []int32 {
	rest := make([]int32, 0, count-len(rows)-len(failures))
	for row := 0; len(rest) < cap(rest); row++ {
		switch {
		case len(rows) > 0 && int(rows[0]) == row:
			rows = rows[1:]
		case len(failures) > 0 && failures[0].Index == row:
			failures = failures[1:]
		default:
			rest = append(rest, int32(row))
		}
	}
	return rest
}
