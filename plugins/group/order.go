package group

import (
	"bytes"
	"context"
	"errors"
	"hash/maphash"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/executioncontext"
	"github.com/millrace/millrace/plugins/internal/inner"
	"github.com/millrace/millrace/plugins/internal/sortkey"
)

// maxSearched bounds the keys that a search remembers, at about 30 bytes each.
const maxSearched = 20_000_000

// order makes sure that no key comes back. While keys ascend none can, and that
// takes no memory to see. Once one does not, as under a database's own collation,
// the input is searched for a repeat. The verdict is thus the same in every mode.
type order struct {
	last []byte // the key of the latest group
	// until is the first key of the next automatic partition, or empty.
	until []byte
	// within is the part of the input in which no key may come back.
	within  executioncontext.Context
	search  *inner.Once[search]
	settled bool // there is nothing more to check
}

// search is what a search has found.
type search struct{ refusal error }

// admit makes r.key, which is that of a row of cut, the latest.
func (r *reader) admit(ctx context.Context, cut artifact.Cut, row int) error {
	o := &r.order
	switch rise := bytes.Compare(r.key, o.last); {
	case rise == 0 && !r.config.AllowRepeats:
		return fault.Fatal.Errorf("%s: that group is committed already, and the input has more rows of it now; "+
			"restore the input, or start over with --new", r.show(ctx, r.rows, cut, row))
	case o.settled || rise > 0 && (len(o.until) == 0 || bytes.Compare(r.key, o.until) < 0):
	default:
		found, err := o.search.Get(ctx, func() (search, error) { return r.findRepeat(ctx) })
		switch {
		case fault.Transient.Has(err): // half of the cut is in the chunk, so the lane must start again
			return fault.Interrupted.Wrap(err)
		case fault.Any.Has(err):
			return fault.Fatal.Wrap(err)
		case err != nil || found.refusal != nil:
			return errors.Join(err, found.refusal)
		}
		o.settled = true
	}
	if bytes.Equal(r.key, o.until) {
		return fault.Fatal.Errorf("%s: that group goes on in the next partition; if the input has changed, restore it, or start over with --new",
			r.show(ctx, r.rows, cut, row))
	}
	o.last, r.key = r.key, o.last
	return nil
}

func (r *reader) show(ctx context.Context, rows inner.Rows, cut artifact.Cut, row int) string {
	key := sortkey.Show(rows.Schema, cut.Batch, r.builder.by, row)
	if place := rows.Locate(ctx, cut, row).Place; place != "" {
		return place + ": " + key
	}
	return key
}

// aside has use read a partition from its start, with a reader of its own.
func (r *reader) aside(ctx context.Context, partition executioncontext.Context, use func(inner.Rows) error) (err error) {
	rows := r.rows
	if rows.Reader, err = r.another(); err != nil {
		return err
	}
	if err = rows.Reader.Open(ctx, artifact.Start{Schema: rows.Schema, Partition: partition}); err == nil {
		err = use(rows)
	}
	return errors.Join(err, artifact.Close(rows.Reader))
}

func (r *reader) findRepeat(ctx context.Context) (found search, err error) {
	artifact.Logger(ctx).Info("the keys of the groups do not ascend, so the input is read once more to see that none comes back")
	seen, seeds := map[[2]uint64]struct{}{}, [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}
	var key, last []byte
	err = r.aside(ctx, r.order.within, func(rows inner.Rows) error {
		return rows.Each(ctx, func(cut artifact.Cut) error {
			for row := range cut.Count {
				if key = sortkey.AppendRow(key[:0], rows.Schema, cut.Batch, r.builder.by, row); bytes.Equal(key, last) {
					continue
				}
				hash := [2]uint64{maphash.Bytes(seeds[0], key), maphash.Bytes(seeds[1], key)}
				if _, again := seen[hash]; again {
					found.refusal = fault.Fatal.Errorf("%s comes back after other keys, and would make a second group; "+
						"sort the input by the key, or set `allow-repeats: true` if that is meant", r.show(ctx, rows, cut, row))
				} else if len(seen) == maxSearched {
					found.refusal = fault.Fatal.Errorf("the keys do not ascend, and more than %d cannot be searched for one that comes back; "+
						"sort the input by the key, text by its bytes, or set `allow-repeats: true`", maxSearched)
				}
				if found.refusal != nil {
					return found.refusal
				}
				seen[hash], key, last = struct{}{}, last, key
			}
			return nil
		})
	})
	if found.refusal != nil {
		err = nil // it only ended the search
	}
	return found, err
}
