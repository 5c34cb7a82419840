package item_test

import (
	"context"
	"slices"
	"testing"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/item"
)

// tally is a writer and an encoder that counts items.
type tally struct{ items, keys int }

func (c *tally) Write(_ context.Context, items []int, keys []string) error {
	c.items, c.keys = c.items+len(items), c.keys+len(keys)
	return nil
}

func (c *tally) Encode(_ context.Context, dst []byte, items []int) ([]byte, error) {
	c.items += len(items)
	return dst, nil
}

func TestWritersBlameTheRecordThatDoesNotFit(t *testing.T) {
	const misfit = 150
	all := slices.Repeat([]string{"1"}, 200)
	all[misfit] = "x"
	var written, encoded tally
	plain, file := must(item.NewWriter(&written)), must(item.NewFileWriter("/out", nil, &encoded))
	must(plain.Bind(t.Context(), artifact.Setup{Schema: valueSchema()}))
	must(file.Bind(t.Context(), artifact.Setup{Schema: valueSchema()}))

	_, encodeErr := file.(artifact.FileWriter).Encode(t.Context(), nil, values(all...))
	for _, err := range []error{plain.(artifact.PlainWriter).Write(t.Context(), values(all...), all), encodeErr} {
		if index, _ := fault.ItemOf(err); index != misfit || !fault.Parse.Has(err) {
			t.Errorf("got %v at %d", err, index)
		}
	}
	if written != (tally{misfit, misfit}) || encoded != (tally{}) {
		t.Errorf("a plain writer gets the records before it, and an encoder none; got %v and %v", written, encoded)
	}
}
