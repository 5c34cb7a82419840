package sql

import (
	"context"
	"strings"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/plugins/sql/internal/database"
)

const (
	// pageBytes is how much to fetch at once for chunks that are smaller.
	pageBytes = 512 << 10
	// valueBytes is the memory that a value takes beside its text.
	valueBytes = 8
)

// pager cuts chunks from pages, so that small chunks do not cost a query each.
// A chunk never spans pages: what is left of one is fetched again with the next.
type pager struct {
	rows   database.Rows
	schema record.Schema
	key    []int

	rest  database.Range // what has not been cut
	page  database.Page
	used  int  // rows of page that have been cut
	last  bool // no rows follow page
	width int  // bytes in an average row of page, or 0 before the first
}

// next returns the rows that follow, and none at the end.
func (p *pager) next(ctx context.Context, limit artifact.Limit) (artifact.Cut, error) {
	if !p.last && p.page.Batch.Len()-p.used < p.rowsIn(limit) {
		if err := p.fetch(ctx, limit); err != nil {
			return artifact.Cut{}, err
		}
	}
	start, end := p.used, min(p.used+p.rowsIn(limit), p.page.Batch.Len())
	if start == end {
		return artifact.Cut{}, nil
	}
	p.used, p.rest.After = end, make([]string, len(p.key))
	for i, column := range p.key {
		keys := &p.page.Batch[column]
		if p.page.Keys != nil {
			keys = &p.page.Keys[i]
		}
		value, _ := keys.At(end - 1)
		p.rest.After[i] = strings.Clone(value) // a checkpoint must not keep the page alive
	}
	return p.cut(start, end), nil
}

// rowsIn estimates the rows of one chunk.
func (p *pager) rowsIn(limit artifact.Limit) int {
	return max(1, min(limit.Records, limit.Bytes/max(p.width, len(p.schema)*valueBytes)))
}

func (p *pager) fetch(ctx context.Context, limit artifact.Limit) error {
	rows := p.rowsIn(limit)
	if p.width > 0 {
		rows *= max(1, pageBytes/(rows*p.width))
	}
	// The slack keeps a page whose rows are a little wider from being cut short.
	bytes := max(limit.Bytes, pageBytes)
	into := p.emptyBatch(rows)
	p.page, p.used = database.Page{}, 0
	page, err := p.rows.Page(ctx, p.rest, database.Size{Rows: rows, Bytes: bytes + bytes/2}, into)
	if err != nil {
		return err
	}
	p.page, p.last = page, !page.More
	p.width = page.Batch.Size()/max(page.Batch.Len(), 1) + len(p.schema)*valueBytes
	return nil
}

// emptyBatch has room for so many rows like those of the last page, and a little more.
func (p *pager) emptyBatch(rows int) record.Batch {
	if p.page.Batch.Len() == 0 {
		return record.NewBatch(p.schema, 0)
	}
	batch := make(record.Batch, len(p.schema))
	for i := range batch {
		bytes := p.page.Batch[i].Size() * rows / p.page.Batch.Len()
		batch[i] = record.NewColumn(rows, bytes+bytes/16)
	}
	return batch
}

// cut returns rows of the page, with the bad ones set apart.
func (p *pager) cut(start, end int) artifact.Cut {
	cut := artifact.Cut{Count: end - start, Batch: p.page.Batch.Slice(start, end)}
	if len(p.page.Bad) == 0 {
		return cut
	}
	var good []int32
	for row := range cut.Count {
		if err := p.page.Bad[start+row]; err != nil {
			origin := artifact.Origin{Raw: cut.Batch.RowJSON(p.schema, row)}
			cut.Bad = append(cut.Bad, artifact.BadRecord{Failure: artifact.Fail(row, err), Origin: origin})
		} else {
			good = append(good, int32(row))
		}
	}
	cut.Batch = cut.Batch.Select(good)
	return cut
}
