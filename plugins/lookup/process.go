package lookup

import (
	"context"
	"errors"
	"slices"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/executioncontext"
	"github.com/millrace/millrace/plugins/internal/inner"
	"github.com/millrace/millrace/plugins/internal/sortkey"
)

// maxIndex bounds the memory of an input that is held whole.
const maxIndex = 1 << 30

// processor does not change after Bind.
type processor struct {
	config  Config
	from    artifact.Reader
	another func() (artifact.Reader, error)
	whole   *inner.Once[*index]

	input, rows record.Schema
	on          []int // in input
	match, add  []int // in rows
}

func (p *processor) Process(ctx context.Context, input record.Batch) (artifact.Output, error) {
	keys := p.keysOf(input)
	x, err := p.indexFor(ctx, keys)
	if fault.Any.Has(err) && !fault.Transient.Has(err) {
		err = fault.Fatal.Wrap(err) // no record is to blame
	}
	if err != nil {
		return artifact.Output{}, err
	}
	out := artifact.Output{Kept: make([]int32, 0, input.Len())}
	found := make([]int32, 0, input.Len())
	var key []byte
	for row := range input.Len() {
		var number int32
		var whole bool
		if key, whole = p.key(key, keys, row); whole {
			number = *x.slot(key)
		}
		switch {
		case x.many[number]:
			out.Failures = append(out.Failures, p.fail(ManyMatches, "more than one row matches", input, row))
		case number == 0 && p.config.Missing == missingFail:
			out.Failures = append(out.Failures, p.fail(NoMatch, "no row matches", input, row))
		case number != 0 || p.config.Missing != missingFilter:
			out.Kept, found = append(out.Kept, int32(row)), append(found, number)
		}
	}
	if len(out.Kept) < input.Len() {
		input = input.Select(out.Kept)
	}
	out.Batch = slices.Concat(input, x.values.Select(found))
	return out, nil
}

func (p *processor) fail(class fault.Class, what string, input record.Batch, row int) artifact.Failure {
	return artifact.Fail(row, class.Errorf("lookup: %s %s", what, sortkey.Show(p.input, input, p.on, row)))
}

// keysOf returns the records' keys in the kinds of the rows' columns. A value that
// cannot be of that kind becomes NULL, which matches nothing.
func (p *processor) keysOf(input record.Batch) record.Batch {
	keys := pick(input, p.on)
	for i, column := range p.on {
		kind := p.rows[p.match[i]].Kind
		if kind == p.input[column].Kind {
			continue
		}
		keys[i] = record.NewColumn(input.Len(), input[column].Size())
		for row := range input.Len() {
			text, present := input[column].At(row)
			if text, err := kind.Normalize(text); present && err == nil {
				keys[i].Append(text)
			} else {
				keys[i].AppendNull()
			}
		}
	}
	return keys
}

func pick(batch record.Batch, columns []int) record.Batch {
	picked := make(record.Batch, len(columns))
	for i, column := range columns {
		picked[i] = batch[column]
	}
	return picked
}

// key spells one of keys into buffer, and reports whether it is free of NULL.
func (p *processor) key(buffer []byte, keys record.Batch, row int) (_ []byte, whole bool) {
	buffer = buffer[:0]
	for i, column := range p.match {
		text, present := keys[i].At(row)
		if !present {
			return buffer, false
		}
		buffer = sortkey.Append(buffer, p.rows[column].Kind, text)
	}
	return buffer, true
}

// indexFor returns an index that has the rows of keys. What a query finds is matched
// again there, so a collation that ignores case cannot make a table differ from a file.
func (p *processor) indexFor(ctx context.Context, keys record.Batch) (*index, error) {
	if finder, ok := p.from.(artifact.Finder); ok {
		x := newIndex(len(p.add))
		if keys = p.distinct(keys); keys.Len() == 0 {
			return x, nil
		}
		rows, err := finder.Find(ctx, p.rows, p.match, keys)
		if err == nil {
			err = rows.Fits(p.rows)
		}
		if err == nil && rows.Len() > 0 {
			err = p.fill(x, rows)
		}
		if !errors.Is(err, errors.ErrUnsupported) {
			return x, err
		}
	}
	return p.whole.Get(ctx, func() (*index, error) { return p.load(ctx) })
}

func (p *processor) distinct(keys record.Batch) record.Batch {
	var rows []int32
	var key []byte
	seen := newKeySet()
	for row := range keys.Len() {
		var whole bool
		if key, whole = p.key(key, keys, row); !whole {
			continue
		}
		if _, isNew := seen.add(key); isNew {
			rows = append(rows, int32(row))
		}
	}
	return keys.Select(rows)
}

func (p *processor) fill(x *index, rows record.Batch) error {
	keys, values := pick(rows, p.match), pick(rows, p.add)
	var key []byte
	for row := range rows.Len() {
		var whole bool
		if key, whole = p.key(key, keys, row); whole {
			x.put(key, values, row)
		}
	}
	if x.size() > maxIndex {
		return fault.Fatal.Errorf("lookup: the keys and the columns to add take more than %d GiB; load the input into a table, and look it up with sql", maxIndex>>30)
	}
	return nil
}

// load reads the whole input.
func (p *processor) load(ctx context.Context) (_ *index, err error) {
	rows := inner.Rows{Schema: p.rows, WayOut: "a look-up needs every row, so mend it and run the job again"}
	if rows.Reader, err = p.another(); err != nil {
		return nil, err
	}
	defer artifact.Close(rows.Reader) // it was only read
	if verifier, ok := rows.Reader.(artifact.Verifier); ok {
		if err := verifier.Verify(ctx, make([]executioncontext.Context, 1)); err != nil && !errors.Is(err, errors.ErrUnsupported) {
			return nil, err
		}
	}
	if err := rows.Reader.Open(ctx, artifact.Start{Schema: p.rows}); err != nil {
		return nil, err
	}
	x := newIndex(len(p.add))
	return x, rows.Each(ctx, func(cut artifact.Cut) error { return p.fill(x, cut.Batch) })
}

func (p *processor) Close() error { return artifact.Close(p.from) }
