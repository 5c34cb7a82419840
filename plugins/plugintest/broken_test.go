package plugintest_test

import (
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"strconv"
	"sync/atomic"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/item"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/executioncontext"
)

// Each artifact here is sound, but for the flaw that it is given.

var schema = record.Schema{{Name: "value", Kind: record.KindInt}}

// digits reads the numbers 0 to 9 as raw cuts, with a byte for each.
type digits struct {
	flaw      string
	next, end int64
	opened    int64
	buffer    []byte
}

func number(c executioncontext.Context, key string) int64 { return executioncontext.Get[int64](c, key) }

func (d *digits) Schema(context.Context) (record.Schema, error) { return schema, nil }

func (d *digits) Open(_ context.Context, start artifact.Start) error {
	d.next, d.end = max(number(start.Partition, "start"), number(start.Position, "next")), 10
	if d.opened = number(start.Position, "next"); !start.Partition.Empty() {
		d.end = number(start.Partition, "end")
	}
	if d.flaw == "skips on restart" && d.opened == 7 {
		d.next++
	}
	return nil
}

func (d *digits) Next(_ context.Context, limit artifact.Limit) (artifact.Cut, error) {
	if d.flaw == "ignores the limit" {
		limit.Records = 10
	}
	if d.buffer = d.buffer[:0]; d.flaw != "reuses its buffer" {
		d.buffer = nil
	}
	for ; d.next < d.end && len(d.buffer) < limit.Records; d.next++ {
		d.buffer = append(d.buffer, byte('0'+d.next))
	}
	if len(d.buffer) == 0 {
		return artifact.Cut{}, io.EOF
	}
	position := d.next
	if d.flaw == "counts from its restart" {
		position -= d.opened
	}
	return artifact.Cut{Count: len(d.buffer), Format: []byte("digits"), Raw: d.buffer, Position: executioncontext.New(executioncontext.Set("next", position))}, nil
}

func (d *digits) Decode(_ context.Context, _ record.Schema, _, raw []byte) (record.Batch, []artifact.Failure, error) {
	batch := record.NewBatch(schema, len(raw))
	for _, digit := range string(raw) {
		if d.flaw == "pads numbers" {
			batch[0].Append("0" + string(digit))
		} else {
			batch[0].Append(string(digit))
		}
	}
	return batch, nil, nil
}

func (d *digits) Locate(_ context.Context, format, raw []byte, indexes []int) (origins []artifact.Origin, _ error) {
	for _, i := range indexes {
		origin := artifact.Origin{Place: "digit " + string(raw[i]), Raw: raw[i : i+1], Format: format}
		switch d.flaw {
		case "places within the cut":
			origin.Place = strconv.Itoa(i)
		case "locates too much":
			origin.Raw = raw[i:]
		}
		origins = append(origins, origin)
	}
	return origins, nil
}

func (d *digits) Partition(_ context.Context, gridSize int) (all []executioncontext.Context, _ error) {
	for i, n := int64(0), int64(gridSize); i < n; i++ {
		end := 10 * (i + 1) / n
		if d.flaw == "loses the remainder" {
			end = 10*i/n + 10/n
		}
		all = append(all, executioncontext.New(executioncontext.Set("start", 10*i/n), executioncontext.Set("end", end)))
	}
	return all, nil
}

// doubler filters 2 and fails 3.
type doubler struct {
	flaw string
	seen atomic.Int64
}

func (d *doubler) ProcessChunk(_ context.Context, items []int64) (results []item.Result[int64], _ error) {
	for _, n := range items {
		result := item.Result[int64]{Item: 2 * n}
		switch {
		case n == 2:
			result.Err = item.ErrFiltered
		case n == 3:
			return nil, fault.Constraint.Errorf("three")
		case d.flaw == "keeps state":
			result.Item += d.seen.Add(1)
		case d.flaw == "depends on its chunk":
			result.Item += int64(len(items))
		}
		results = append(results, result)
	}
	return results, nil
}

const refused = "-1"

var errRefused = fault.Constraint.Errorf("negative")

// target is a file writer's encoder, a plain writer and a store.
type target struct {
	flaw  string
	rows  []string
	keys  []string
	lanes map[int]lane
	open  []*tx
}

type lane struct {
	epoch, at  int64
	checkpoint []byte
}

func (t *target) stored(context.Context) ([]string, error) { return t.rows, nil }

func (t *target) Encode(_ context.Context, dst []byte, items []string) ([]byte, error) {
	switch t.flaw {
	case "overwrites":
		dst = nil
	case "heads each chunk":
		dst = append(dst, "value\n"...)
	}
	for i, value := range items {
		if value == refused {
			return dst, fault.AtItem(i, errRefused)
		}
		dst = append(dst, value+"\n"...)
	}
	return dst, nil
}

func (t *target) Write(_ context.Context, items, keys []string) error {
	for i, value := range items {
		switch {
		case value == refused && t.flaw == "names no item":
			return errRefused
		case value == refused:
			return fault.AtItem(i, errRefused)
		case !slices.Contains(t.keys, keys[i]) || t.flaw == "ignores keys":
			t.rows, t.keys = append(t.rows, value), append(t.keys, keys[i])
		}
	}
	return nil
}

func (*target) Bind(context.Context, artifact.Setup) (artifact.Traits, error) {
	return artifact.Traits{}, nil
}

func (t *target) Claim(_ context.Context, owner artifact.Owner) (artifact.Claim, error) {
	l, known := t.lanes[owner.Lane]
	if l.epoch > owner.Epoch && t.flaw != "yields to an old claim" {
		return artifact.Claim{}, fault.Interrupted.Errorf("taken")
	}
	l.epoch = owner.Epoch
	if t.lanes[owner.Lane] = l; t.flaw == "loses its checkpoint" {
		l.checkpoint = nil
	}
	return artifact.Claim{New: !known, Checkpoint: l.checkpoint}, nil
}

func (t *target) Begin(_ context.Context, options artifact.TxOptions) (item.Tx[string], error) {
	t.open = append(t.open, &tx{target: t, owner: options.Owner})
	return t.open[len(t.open)-1], nil
}

func (t *target) Evict(_ context.Context, owner artifact.Owner) error {
	for _, tx := range t.open {
		if t.flaw == "evicts all" || tx.owner == owner && t.flaw != "evicts none" {
			tx.ended = true
		}
	}
	return nil
}

func (*target) Publish(context.Context) error { return nil }

func (t *target) Forget(context.Context) error {
	maps.DeleteFunc(t.lanes, func(int, lane) bool { return t.flaw != "never forgets" })
	return nil
}

type tx struct {
	*target
	owner  artifact.Owner
	staged []string
	ended  bool
}

func (x *tx) Write(_ context.Context, items []string) error {
	for _, other := range x.open {
		if other != x && !other.ended && slices.Contains(other.staged, items[0]) {
			return errors.New("the row is locked")
		}
	}
	if at := slices.Index(items, refused); at >= 0 {
		if x.flaw == "keeps half a write" {
			x.staged = append(x.staged, items[:at]...)
		}
		return errRefused
	}
	if x.staged = append(x.staged, items...); x.flaw == "writes at once" {
		x.rows = append(x.rows, items...)
	}
	return nil
}

func (x *tx) Commit(_ context.Context, commit artifact.Commit) error {
	l, ended := x.lanes[x.owner.Lane], x.ended
	x.ended = true
	if ended || l.epoch != x.owner.Epoch && x.flaw != "has no fence" || l.at != commit.From && x.flaw != "does not compare" {
		return fault.Interrupted.Errorf("stale")
	}
	x.rows, x.lanes[x.owner.Lane] = append(x.rows, x.staged...), lane{l.epoch, commit.To, commit.Checkpoint}
	return nil
}

func (x *tx) Rollback(context.Context) error {
	x.ended = true
	return nil
}
