package sql

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/plugins/sql/internal/database"
)

// Join implements artifact.Joiner.
func (w *writer) Join(other artifact.TxWriter) error {
	joined, ok := other.(*writer)
	switch {
	case !ok:
		return errors.New("only `sql` writers can share a transaction with a `sql` writer")
	case joined.db != w.db:
		return errors.New("writers can share a transaction only if they have the same `url`")
	case joined.leader == w:
		return nil
	}
	if slices.ContainsFunc(append([]*writer{w}, w.joined...), func(member *writer) bool {
		return strings.EqualFold(member.config.Table, joined.config.Table) && (member.config.Atomic || joined.config.Atomic)
	}) {
		return errors.New("a table that is written with `atomic: true` can have only one writer")
	}
	w.joined, joined.leader = append(w.joined, joined), w
	w.link()
	return nil
}

// link joins the targets once all writers are bound, which may be before or after Join.
func (w *writer) link() {
	targets := make([]database.Target, len(w.joined))
	for i, joined := range w.joined {
		targets[i] = joined.target
	}
	if w.target != nil && len(targets) > 0 && !slices.Contains(targets, nil) {
		w.target.Lead(targets)
	}
}

// WriteAll implements artifact.Joiner.
func (w *writer) WriteAll(ctx context.Context, open artifact.Tx, shares []artifact.Share) (int, error) {
	own, began := open.(tx)
	members, parts := make([]*writer, len(shares)), make([]database.Share, len(shares))
	for i, share := range shares {
		member, ok := share.Writer.(*writer)
		if !began || !ok || member.leader != w {
			return i, fault.Fatal.Errorf("the writer has not joined this transaction")
		}
		members[i], parts[i] = member, database.Share{Target: member.target, Batch: share.Batch}
	}
	failed, err := own.inner.WriteAll(ctx, parts)
	if err != nil {
		return failed, w.secrets.Hide(members[failed].word(err))
	}
	return 0, nil
}
