package textfile

import (
	"bytes"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/record"
)

// NewBatch returns an empty batch whose values may be views into a raw cut, with
// room for so many records.
func NewBatch(raw []byte, columns, records int) record.Batch {
	batch := make(record.Batch, columns)
	for i := range batch {
		batch[i] = record.NewViewColumn(raw, records)
	}
	return batch
}

// Extract is a record taken out of its cut.
type Extract struct {
	// Lines counts the line ends before it.
	Lines int
	// Text lacks its line end, and reads as the record under Layout.
	Text, Layout []byte
}

// Locate does the work of artifact.Decoder.Locate for the cut that s stamps. first
// returns the first record of a text, or false if it has none.
func (s Stamp) Locate(layout Layout, raw []byte, indexes []int, first func(text []byte) (Extract, bool)) ([]artifact.Origin, error) {
	origins, passed := make([]artifact.Origin, len(indexes)), 0
	for i, index := range indexes {
		before := layout.Scan(raw, true, index-passed, len(raw))
		raw, s.Line, passed = raw[before.Bytes:], s.Line+before.Lines, passed+before.Records
		found, ok := first(raw)
		if !ok || passed != index {
			return nil, fault.Fatal.Errorf("%s: the chunk has no record %d", s.Place(), index)
		}
		alone := Stamp{File: s.File, Line: s.Line + found.Lines, Records: 1, Layout: found.Layout}
		origins[i] = artifact.Origin{Place: alone.Place(), Raw: bytes.Clone(found.Text), Format: alone.Bytes()}
	}
	return origins, nil
}
