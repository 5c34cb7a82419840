package ledger

import (
	"context"
	"strconv"
	"strings"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/item"
	"github.com/millrace/millrace/plugins"
	"github.com/millrace/millrace/plugins/property"
)

// WriterConfig is the properties of [Writer].
type WriterConfig struct {
	Path property.Path `prop:"path,required" doc:"The file to write."`
}

// Writer is the writer ledger-writer. It only makes bytes. The engine puts them
// in order and in the file, exactly once.
var Writer = plugins.Writer("ledger-writer", func(_ context.Context, c WriterConfig) (artifact.Writer, error) {
	return item.NewFileWriter(string(c.Path), []byte("id,account,booked,amount,currency,fee,memo\n"), encoder{})
}).WithDoc("Writes charged entries as CSV.")

type encoder struct{}

func (encoder) Encode(_ context.Context, out []byte, entries []Charged) ([]byte, error) {
	for _, e := range entries {
		out = append(strconv.AppendInt(out, e.ID, 10), ',')
		out = append(appendText(out, e.Account), ',')
		if e.Booked.Valid() {
			out = e.Booked.Append(out)
		}
		out = append(out, ',')
		out = append(e.Amount.Append(out), ',')
		out = append(appendText(out, e.Currency), ',')
		out = append(e.Fee.Append(out), ',')
		out = append(appendText(out, e.Memo), '\n')
	}
	return out, nil
}

func appendText(out []byte, text string) []byte {
	if strings.ContainsAny(text, ",\"\r\n") {
		text = `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
	}
	return append(out, text...)
}
