package nested

import (
	"bytes"
	"context"
	"math"
	"slices"
	"strings"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
)

// sample surveys the first records of each file.
func (r *Reader) sample(ctx context.Context, b *Builder) error {
	var bare error // why the columns are unknown, if they stay so
	err := r.Sample(ctx, r.selection.Sample, func(cut artifact.Cut) (bool, error) {
		failures, err := r.build(b, cut.Format, cut.Raw)
		if err == nil && bare == nil {
			bare = r.explainFirst(ctx, cut, failures)
		}
		return b.survey.isFull(), err
	})
	if err == nil && len(r.selection.Columns) == 0 && len(b.survey.nodes) == 0 {
		return bare
	}
	return err
}

// isFull reports whether the names are too many to look for more.
func (s *survey) isFull() bool { return len(s.holders) > 16*MaxColumns }

func (r *Reader) explainFirst(ctx context.Context, cut artifact.Cut, failures []artifact.Failure) error {
	index, why := 0, "the records hold no values; name the `columns`"
	if len(failures) > 0 {
		index, why = failures[0].Index, failures[0].Error.Message
	}
	origins, err := r.Locate(ctx, cut.Format, cut.Raw, []int{index})
	if err != nil {
		return err
	}
	return fault.Fatal.Errorf("%s: %s", origins[0].Place, why)
}

// settle surveys on until each column of JSON has shown its kind, or the input ends.
// No guess would do: as text a number gains quotes, and as json a string keeps them.
func (r *Reader) settle(ctx context.Context, b *Builder) error {
	open := b.unsettled()
	if r.selection.Markup || len(open) == 0 {
		return nil
	}
	return r.Sample(ctx, math.MaxInt64, func(cut artifact.Cut) (bool, error) {
		if !slices.ContainsFunc(open, func(path string) bool { return mayHold(cut.Raw, path, len(r.selection.Columns) > 0) }) {
			return false, nil
		}
		_, err := r.build(b, cut.Format, cut.Raw)
		open = b.unsettled()
		return len(open) == 0 || b.survey.isFull(), err
	})
}

// unsettled returns the paths of the columns that have no kind yet.
func (b *Builder) unsettled() (paths []string) {
	schema := b.surveyed()
	kinds, _ := b.selection.typed(schema) // Schema will report any error
	for i, field := range schema {
		if field.Kind == "" && kinds[i] == "" {
			paths = append(paths, b.selection.pathOf(field.Name))
		}
	}
	return paths
}

// mayHold reports whether JSON text may have a value at path, far faster than
// parsing would: some key ends as the path does, and is not followed by null.
func mayHold(text []byte, path string, loose bool) bool {
	key := path[strings.LastIndexByte(path, '.')+1:]
	if strings.Trim(key, "0123456789") == "" || strings.ContainsFunc(key, func(r rune) bool { return r < ' ' || r > '~' || strings.ContainsRune(`"\/<>&'+`, r) }) {
		return true // an index, or a key that may be written with escapes
	}
	ending := []byte(key + `"`)
	if !bytes.Contains(text, ending) {
		return loose // the key may differ in case or punctuation
	}
	for found := true; found; {
		_, text, found = bytes.Cut(text, ending)
		if colon := SkipSpace(text, 0); colon < len(text) && text[colon] == ':' && !bytes.HasPrefix(text[SkipSpace(text, colon+1):], []byte("null")) {
			return true
		}
	}
	return false
}
