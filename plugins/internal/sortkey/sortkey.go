// Package sortkey spells values as bytes that are equal when the values are, and
// that sort as the values do: 1.0 is 1.00, and a timestamp is its instant.
package sortkey

import (
	"encoding/binary"
	"fmt"
	"strings"

	"github.com/millrace/millrace/core/decimal"
	"github.com/millrace/millrace/core/record"
)

// The first byte of a value.
const (
	negative byte = iota + 1
	nonNegative
	other
	null
)

// AppendRow appends the key that the columns of one record make. NULL sorts last.
func AppendRow(key []byte, schema record.Schema, batch record.Batch, columns []int, row int) []byte {
	for _, column := range columns {
		if text, present := batch[column].At(row); present {
			key = Append(key, schema[column].Kind, text)
		} else {
			key = append(key, null)
		}
	}
	return key
}

// Append appends a value in its kind's canonical spelling. No value's bytes
// start with those of another, so keys of several columns sort column by column.
func Append(key []byte, kind record.Kind, text string) []byte {
	switch kind {
	case record.KindInt, record.KindDecimal, record.KindFloat:
		if strings.Trim(text, "-.0123456789") == "" {
			return appendNumber(key, text)
		}
		if d, err := decimal.Parse(text); err == nil {
			return appendNumber(key, d.String())
		}
		if strings.HasPrefix(text, "-") { // minus infinity
			return append(key, 0)
		}
	case record.KindTimestamp:
		if t, err := record.ParseTimestamp(text); err == nil {
			key = binary.BigEndian.AppendUint64(append(key, nonNegative), uint64(t.Unix())^1<<63)
			return binary.BigEndian.AppendUint32(key, uint32(t.Nanosecond()))
		}
	}
	key = append(key, other)
	for {
		before, after, found := strings.Cut(text, "\x00")
		if key = append(key, before...); !found {
			return append(key, 0, 0)
		}
		key, text = append(key, 0, 1), after
	}
}

// appendNumber appends how many digits stand before the point, then all digits.
func appendNumber(key []byte, text string) []byte {
	text, minus := strings.CutPrefix(text, "-")
	whole, fraction, _ := strings.Cut(text, ".")
	whole, fraction = strings.TrimLeft(whole, "0"), strings.TrimRight(fraction, "0")
	start := len(key)
	key = binary.BigEndian.AppendUint32(append(key, nonNegative), uint32(len(whole)))
	key = append(append(append(key, whole...), fraction...), 0)
	if minus && len(whole)+len(fraction) > 0 {
		for i := start; i < len(key); i++ {
			key[i] = ^key[i]
		}
		key[start] = negative
	}
	return key
}

// Show returns the columns of one record as a message spells them.
func Show(schema record.Schema, batch record.Batch, columns []int, row int) string {
	values := make([]string, len(columns))
	for i, column := range columns {
		switch text, present := batch[column].At(row); {
		case !present:
			values[i] = schema[column].Name + " = nil"
		case schema[column].Kind == record.KindText:
			values[i] = fmt.Sprintf("%s = %.200q", schema[column].Name, text)
		default:
			values[i] = fmt.Sprintf("%s = %.200s", schema[column].Name, text)
		}
	}
	return strings.Join(values, ", ")
}
