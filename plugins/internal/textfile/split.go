package textfile

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/millrace/millrace/executioncontext"
)

// The values of keySplit, which tells our partitions from other partitioners'.
const (
	splitFile  = "file"
	splitRange = "range"
)

// fileRange is a run of records in a plain file. It starts where a record
// ends, so ignored lines belong to the record after them.
type fileRange struct {
	Span
	offset int64
	line   int
	// hash is of the whole range, and anchor of its first record.
	hash, anchor uint64
	// titles counts the ignored lines of the preamble, in the first range, and those
	// around the trailer, in the last. No range holds the trailer, so it can be mended.
	titles int
	// layout spares each range from inspecting the file.
	layout []byte
}

func (p fileRange) values(file executioncontext.Context) executioncontext.Context {
	return file.With(executioncontext.Set(keySplit, splitRange), executioncontext.Set(keyLayout, p.layout),
		number(keyOffset, p.offset), number(keyLength, p.Bytes), number(keyLine, p.line), number(keyRecords, p.Records),
		number(keyLines, p.Lines), number(keyHash, p.hash), number(keyAnchor, p.anchor), number(keyTitles, p.titles))
}

func rangeOf(c executioncontext.Context) fileRange {
	return fileRange{
		Span:   Span{Bytes: numberOf[int](c, keyLength), Records: numberOf[int](c, keyRecords), Lines: numberOf[int](c, keyLines)},
		offset: numberOf[int64](c, keyOffset), line: numberOf[int](c, keyLine),
		hash: numberOf[uint64](c, keyHash), anchor: numberOf[uint64](c, keyAnchor),
		titles: numberOf[int](c, keyTitles), layout: executioncontext.Get[[]byte](c, keyLayout),
	}
}

func fileValues(path string) executioncontext.Context {
	return Describe(path).With(executioncontext.Set(keySplit, splitFile))
}

// editionOf returns a file's size and time, by which a restart sees that it was touched.
func editionOf(path string) executioncontext.Entry {
	info, err := os.Stat(path)
	if err != nil {
		return executioncontext.Set(keyEdition, "") // its lane will meet the error
	}
	return executioncontext.Set(keyEdition, fmt.Sprint(info.Size(), " ", info.ModTime().UnixNano()))
}

// Describe returns the values file, name and stem of a file's partition.
func Describe(path string) executioncontext.Context {
	name := filepath.Base(path)
	return executioncontext.New(executioncontext.Set(keyFile, path), executioncontext.Set(keyName, name), executioncontext.Set(keyStem, stemOf(name)))
}

// stemOf drops the extensions of a file's format and of its compression.
func stemOf(name string) string {
	if _, ok := compressionOf(name); ok {
		name = strings.TrimSuffix(name, filepath.Ext(name))
	}
	return strings.TrimSuffix(name, filepath.Ext(name))
}

// Partition implements artifact.Partitioner: a partition for each file, or up
// to gridSize ranges of a single plain one.
func (r *Reader) Partition(ctx context.Context, gridSize int) ([]executioncontext.Context, error) {
	return r.partition(ctx, gridSize, nil)
}

func (r *Reader) partition(ctx context.Context, gridSize int, groups *grouping) ([]executioncontext.Context, error) {
	paths, err := r.input.Files(r.dir)
	if err != nil {
		return nil, err
	}
	partitions := make([]executioncontext.Context, len(paths))
	for i, path := range paths {
		partitions[i] = fileValues(path).With(editionOf(path))
	}
	if len(paths) != 1 || gridSize < 2 {
		return partitions, nil
	}
	d, err := r.divide(paths[0], groups)
	if err != nil {
		return nil, err
	}
	defer d.Close()
	if !d.plain || d.ended() {
		return partitions, nil
	}
	var ranges []fileRange
	for left := gridSize; left > 0 && d.offset() < d.stored.Size(); left-- {
		share := (d.stored.Size() - d.offset() + int64(left) - 1) / int64(left)
		part, err := d.next(ctx, everything, int(share))
		if err != nil {
			return nil, r.dir.fail(paths[0], err)
		}
		ranges = append(ranges, part)
	}
	return rangeValues(paths[0], ranges), nil
}

func rangeValues(path string, ranges []fileRange) []executioncontext.Context {
	file := fileValues(path)
	values := make([]executioncontext.Context, len(ranges))
	for i, part := range ranges {
		values[i] = part.values(file)
	}
	return values
}

// PartitionNames implements artifact.PartitionNameProvider.
func (r *Reader) PartitionNames(_ context.Context, partitions []executioncontext.Context) ([]string, error) {
	names := make([]string, len(partitions))
	for i, values := range partitions {
		names[i] = r.dir.Shown(executioncontext.Get[string](values, keyFile))
		if executioncontext.Get[string](values, keySplit) == splitRange {
			names[i] = fmt.Sprintf("%s#%d", names[i], i+1)
		}
	}
	return names, nil
}

// divider measures off one range after another.
type divider struct {
	*stream
	upcoming fileRange
	groups   *grouping // nil if a range may end at any record
}

func (r *Reader) divide(path string, groups *grouping) (*divider, error) {
	s, preamble, err := r.inspect(path)
	if err != nil {
		return nil, err
	}
	s.take(preamble.Bytes)
	s.recycle = true
	return &divider{s, fileRange{offset: s.offset(), line: 1 + preamble.Lines, titles: preamble.Ignored, layout: preamble.Layout}, groups}, nil
}

// next returns the range of so many records, or of those that reach so many bytes.
func (d *divider) next(ctx context.Context, records, bytes int) (fileRange, error) {
	part := d.upcoming
	var hash xxhash.Digest
	hash.Reset()
	add := func(span Span, text []byte) {
		if d.trailer != nil {
			part.titles += span.Ignored
			return
		}
		_, _ = hash.Write(text)
		if part.Records == 0 {
			part.anchor = hash.Sum64()
		}
		part.add(span)
	}
	var (
		span Span
		text []byte
		err  error
	)
	for part.Records < records && (span.Records == 0 || part.Bytes < bytes) && !d.ended() {
		if err := ctx.Err(); err != nil {
			return part, err
		}
		most := records - part.Records
		if part.Records == 0 {
			most = 1
		}
		if span, text, err = d.cut(most, max(min(bytes-part.Bytes, blockBytes), 1)); err != nil {
			return part, fmt.Errorf("line %d: %w", part.line+part.Lines+span.Lines, err)
		}
		add(span, text)
	}
	if d.groups != nil && span.Records > 0 {
		if err := d.finishGroup(ctx, span.Records, text, add); err != nil {
			return part, err
		}
	}
	part.hash = hash.Sum64()
	d.upcoming = fileRange{offset: d.offset(), line: part.line + part.Lines, layout: part.layout}
	return part, nil
}
