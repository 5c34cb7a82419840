package jobspec

import (
	"context"
	"slices"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/item"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/executioncontext"
	"github.com/millrace/millrace/plugins"
	"github.com/millrace/millrace/plugins/property"
)

// typesKey is the property in which a reader takes the kinds of its columns.
const typesKey = "types"

// impliedTypes is what a typed artifact adds to the reader's types in one
// execution of a step. An earlier step may write another input for the next.
type impliedTypes struct {
	execution int64
	entries   []property.Entry
}

// Reader makes the step's reader, with the kinds that the artifact after it takes
// among its types. Only the reader sees enough of a file to tell what 1.234 means.
func (b *blueprint) Reader(ctx context.Context, partition executioncontext.Context) (artifact.Reader, error) {
	if len(b.Chunked) < 2 {
		return ofRole[artifact.Reader](ctx, b, plugins.RoleReader, partition)
	}
	u := b.Chunked[0]
	found, properties, err := b.Maker.find(ctx, u)
	takesKinds := slices.ContainsFunc(found.Properties, func(d property.Description) bool { return d.Name == typesKey && slices.Equal(d.Enum, record.Kinds()) })
	if stated := properties.Get(typesKey); err == nil && takesKinds && (stated.Shape == property.Unset || stated.Shape == property.Mapping) {
		if implied := b.impliedTypes(ctx, partition, stated); len(implied) > 0 {
			stated.Shape, stated.Entries = property.Mapping, slices.Concat(stated.Entries, implied)
			_, u.Ref.Properties = properties.Divide(typesKey)
			u.Ref.Properties.Entries = append(u.Ref.Properties.Entries, property.Entry{Key: typesKey, Value: stated})
		}
	}
	return build[artifact.Reader](ctx, b.Maker, u, partition)
}

// impliedTypes returns none after an error, which whoever needs that artifact will meet.
func (b *blueprint) impliedTypes(ctx context.Context, partition executioncontext.Context, stated property.Value) (entries []property.Entry) {
	execution := artifact.StepOf(ctx).State().ID
	if known, ok := b.implied.Load().(impliedTypes); ok && known.execution == execution {
		return known.entries
	}
	next, err := build[any](ctx, b.Maker, b.Chunked[1], partition)
	if err != nil {
		return nil
	}
	defer artifact.Close(next)
	var wanted record.Schema
	if taker, ok := next.(item.Taker); ok {
		wanted = slices.DeleteFunc(slices.Clone(taker.Takes()), func(f record.Field) bool {
			// A time.Time also takes a date, or a time without a zone.
			return f.Kind == record.KindText || f.Kind == record.KindTimestamp ||
				slices.ContainsFunc(stated.Entries, func(e property.Entry) bool { return record.Fold(e.Key) == record.Fold(f.Name) })
		})
	}
	if len(wanted) > 0 {
		columns := b.statedSchema(ctx, partition)
		if len(columns) == 0 {
			return nil
		}
		for _, f := range wanted {
			if i, err := columns.Find(f.Name); err == nil && columns[i].Kind == record.KindText {
				entries = append(entries, property.Entry{Key: f.Name, Value: property.Text(string(f.Kind))})
			}
		}
	}
	b.implied.Store(impliedTypes{execution, entries})
	return entries
}

// statedSchema returns that of the reader as the job has it, or none.
func (b *blueprint) statedSchema(ctx context.Context, partition executioncontext.Context) record.Schema {
	reader, err := build[artifact.Reader](ctx, b.Maker, b.Chunked[0], partition)
	if err != nil {
		return nil
	}
	defer artifact.Close(reader)
	schema, _ := reader.Schema(ctx)
	return schema
}
