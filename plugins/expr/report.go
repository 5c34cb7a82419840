package expr

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/decimal"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/recap"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/plugins/internal/expression"
	"github.com/millrace/millrace/plugins/property"
)

// report raises the totals and the messages. Each note names its record, and so
// falls with it if that is rejected later on.
type report struct {
	totals   []total
	messages []message
}

type total struct {
	name   string
	source *expression.Expression
	*expression.Value
}

type message struct {
	when    condition
	source  *expression.Expression
	text    *expression.Value
	warning bool
}

func newReport(config Config) (r report, err error) {
	r.totals, r.messages = make([]total, len(config.Totals)), make([]message, len(config.Messages))
	for i, pair := range config.Totals {
		r.totals[i].name = pair.Key
		if r.totals[i].source, err = expression.Parse(pair.Value); strings.TrimSpace(pair.Key) == "" {
			err = errors.New("a total's name cannot be empty")
		}
		if err != nil {
			return r, property.At(err, "totals", pair.Key)
		}
	}
	for i, from := range config.Messages {
		m := &r.messages[i]
		if m.when.source, err = expression.Parse(from.When); err != nil {
			return r, property.At(err, "messages", strconv.Itoa(i), "when")
		}
		if m.source, err = expression.Parse(from.Text); err != nil {
			return r, property.At(err, "messages", strconv.Itoa(i), "text")
		}
		m.warning = from.Warning
	}
	return r, nil
}

var errShown = errors.New("this is shown in the summary, so it cannot come from the environment; use a job parameter")

func (r report) bind(scope expression.Scope) (err error) {
	for i := range r.totals {
		t := &r.totals[i]
		switch t.Value, err = t.source.Value("total "+t.name, scope, record.KindDecimal); {
		case err != nil || t.Kind == record.KindBool:
		case t.Kind != record.KindInt && t.Kind != record.KindDecimal && t.Kind != record.KindFloat:
			err = fmt.Errorf("a total needs a condition to count or a number to sum, but %s is %s; see the reader's types", t.source, t.Kind)
		case t.Secret():
			err = errShown
		}
		if err != nil {
			return property.At(err, "totals", t.name)
		}
	}
	for i := range r.messages {
		m := &r.messages[i]
		if m.when.Condition, err = m.when.source.Rule("message", scope); err != nil {
			return property.At(err, "messages", strconv.Itoa(i), "when")
		}
		if m.text, err = m.source.Value("message", scope, record.KindText); err == nil && m.text.Secret() {
			err = errShown
		}
		if err != nil {
			return property.At(err, "messages", strconv.Itoa(i), "text")
		}
	}
	return nil
}

func (r report) raise(ctx context.Context, out *progress) error {
	for _, t := range r.totals {
		if err := t.raise(ctx, out); err != nil {
			return err
		}
	}
	for _, m := range r.messages {
		if err := m.raise(ctx, out); err != nil {
			return err
		}
	}
	return nil
}

func (t total) raise(ctx context.Context, out *progress) error {
	values, failures, err := t.Column(ctx, out.Batch)
	if err != nil {
		return err
	}
	notes := append(make([]recap.Note, 0, 1+values.Len()), recap.Note{Total: t.name}) // a total of nothing is shown as 0
	for row := range values.Len() {
		text, present := values.At(row)
		if !present || text == "false" {
			continue
		}
		amount := decimal.New(1, 0)
		if t.Kind != record.KindBool {
			if amount, err = decimal.Parse(text); err != nil { // a column that is taken as it is has no other failures
				failures = append(failures, artifact.Fail(row, fault.Expression.Errorf("total %s: %s: %w", t.name, t.Explain(out.Batch, row), err)))
				continue
			}
		}
		notes = append(notes, recap.Note{Record: 1 + out.source(row), Total: t.name, Amount: amount})
	}
	recap.Raise(ctx, notes...)
	out.fail(failures)
	return nil
}

func (m message) raise(ctx context.Context, out *progress) error {
	rows, failures, err := m.when.Select(ctx, out.Batch)
	if err != nil {
		return err
	}
	texts, unsaid, err := m.text.Column(ctx, out.Batch.Select(rows))
	if err != nil {
		return err
	}
	say := recap.Info
	if m.warning {
		say = recap.Warn
	}
	ctx, cursor := recap.WithCursor(ctx)
	for _, i := range others(len(rows), nil, unsaid) {
		text, _ := texts.At(int(i))
		if text == "" {
			text = m.when.Explain(out.Batch, int(rows[i]))
		}
		*cursor = out.source(int(rows[i]))
		say(ctx, text)
	}
	for _, f := range unsaid {
		failures = append(failures, artifact.Failure{Index: int(rows[f.Index]), Error: f.Error})
	}
	slices.SortFunc(failures, byIndex)
	out.fail(failures)
	return nil
}
