package textfile

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/decimal"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/executioncontext"
)

// keyGroup holds the names of the columns by which a plan keeps groups whole,
// with NUL between them.
const keyGroup = "group"

// grouping tells which group a record is of.
type grouping struct {
	*Table
	names   []string
	schema  record.Schema
	columns []int
}

func (t *Table) grouping(ctx context.Context, names []string) (*grouping, error) {
	schema, err := t.records.Schema(ctx)
	if err != nil {
		return nil, err
	}
	g := &grouping{Table: t, names: names, schema: schema, columns: make([]int, len(names))}
	for i := 0; i < len(names) && len(schema) > 0; i++ { // an empty schema has no records
		if g.columns[i], err = schema.Find(names[i]); err != nil {
			return nil, fault.Fatal.Errorf("split the input between groups: %w", err)
		}
	}
	return g, nil
}

// PartitionBy implements artifact.GroupPartitioner. A range ends only between two
// readable records of different groups. Files that share a group are refused.
func (t *Table) PartitionBy(ctx context.Context, gridSize int, columns []string) ([]executioncontext.Context, error) {
	g, err := t.grouping(ctx, columns)
	if err != nil {
		return nil, err
	}
	partitions, err := t.partition(ctx, gridSize, g)
	if err != nil {
		return nil, err
	}
	return g.seal(ctx, partitions)
}

// Relocate implements artifact.Relocator, and keeps groups whole if the plan did.
func (t *Table) Relocate(ctx context.Context, plan []artifact.Planned) ([]executioncontext.Context, error) {
	if len(plan) == 0 || executioncontext.Get[string](plan[0].Values, keyGroup) == "" {
		return t.Reader.Relocate(ctx, plan)
	}
	g, err := t.grouping(ctx, strings.Split(executioncontext.Get[string](plan[0].Values, keyGroup), "\x00"))
	if err != nil {
		return nil, err
	}
	partitions, err := t.relocate(ctx, plan, g)
	if err != nil {
		return nil, err
	}
	return g.seal(ctx, partitions)
}

// seal checks that no group runs on from one file into the next, and notes the
// columns in the partitions.
func (g *grouping) seal(ctx context.Context, partitions []executioncontext.Context) ([]executioncontext.Context, error) {
	var open, openIn string
	for i, values := range partitions {
		partitions[i] = values.With(executioncontext.Set(keyGroup, strings.Join(g.names, "\x00")))
		if len(partitions) == 1 || executioncontext.Get[string](values, keySplit) != splitFile {
			continue
		}
		path := executioncontext.Get[string](values, keyFile)
		first, last, err := g.ends(ctx, path, false)
		if err == nil && first != "" && last == "" {
			first, last, err = g.ends(ctx, path, true)
		}
		switch {
		case err != nil:
			return nil, err
		case first == "":
		case first == open:
			return nil, fault.Fatal.Errorf("the group with %.200s runs on from %s into %s, and a partition for each file would divide it; scale the step with `throttle-limit` or `remote`, and no `partition`",
				open, g.dir.Shown(openIn), g.dir.Shown(path))
		default:
			open, openIn = last, path
		}
	}
	return partitions, nil
}

// ends returns the keys of a file's first and last readable records, or "". Unless
// it is thorough, it looks for the last in the last piece only.
func (g *grouping) ends(ctx context.Context, path string, thorough bool) (first, last string, _ error) {
	s, preamble, err := g.inspect(path)
	if err != nil {
		return "", "", err
	}
	defer s.Close()
	var final piece
	err = g.pieces(ctx, path, s, preamble, func(p piece) error {
		if final = p; first != "" && !thorough {
			return nil
		}
		start, end, err := g.keys(ctx, p)
		if first == "" {
			first = start
		}
		if end != "" {
			last = end
		}
		return err
	})
	if err == nil && first != "" && !thorough {
		_, last, err = g.keys(ctx, final)
	}
	return first, last, g.dir.fail(path, err)
}

// keys returns those of a piece's first and last readable records, or "".
func (g *grouping) keys(ctx context.Context, p piece) (first, last string, _ error) {
	batch, _, err := g.records.Decode(ctx, g.schema, p.Bytes(), p.raw)
	if err != nil || batch.Len() == 0 {
		return "", "", err
	}
	return g.key(batch, 0), g.key(batch, batch.Len()-1), nil
}

// key spells a record's group for people, and alike for all values that are equal.
func (g *grouping) key(batch record.Batch, row int) string {
	parts := make([]string, len(g.columns))
	for i, column := range g.columns {
		value, present := batch[column].At(row)
		switch g.schema[column].Kind {
		case record.KindDecimal, record.KindFloat:
			if number, err := decimal.Parse(value); err == nil {
				value = number.Trim(0).String()
			}
		case record.KindTimestamp:
			if moment, err := record.ParseTimestamp(value); err == nil {
				value = moment.UTC().String()
			}
		}
		if value = strconv.Quote(value); !present {
			value = "NULL"
		}
		parts[i] = g.names[i] + " " + value
	}
	return strings.Join(parts, " and ")
}

// hint is what a refused restart adds about groups.
func (g *grouping) hint() string {
	if g == nil {
		return ""
	}
	return fmt.Sprintf(", or an edit next to them has joined two groups of %s", strings.Join(g.names, " and "))
}

// finishGroup passes add the records after the cut of so many in text, until the
// next one is surely of another group.
func (d *divider) finishGroup(ctx context.Context, records int, text []byte, add func(Span, []byte)) error {
	stamp := Stamp{Records: 1, Layout: d.upcoming.layout}
	if records > 1 {
		text = text[d.layout.Scan(text, true, records-1, everything).Bytes:]
	}
	open, _, err := d.groups.keys(ctx, piece{stamp, text})
	for err == nil && !d.ended() {
		var span Span
		if span, text, err = d.cut(1, 1); err != nil {
			break
		}
		if span.Records > 0 {
			var key string
			if key, _, err = d.groups.keys(ctx, piece{stamp, text}); key != "" && open != "" && key != open {
				d.ahead = slices.Concat(text, d.ahead)
				break
			}
			open = key
		}
		if add(span, text); err == nil {
			err = ctx.Err()
		}
	}
	return err
}
