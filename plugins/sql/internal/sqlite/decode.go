package sqlite

import (
	"cmp"
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/millrace/millrace/core/decimal"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/plugins/sql/internal/fit"
	"github.com/millrace/millrace/plugins/sql/internal/generic"
)

// sampleRows is how many rows show the kind of a column that has no declared type.
const sampleRows = 1000

func (*dialect) Describe(ctx context.Context, c *generic.Conn, from string, args []any) (fields []generic.Field, err error) {
	var untyped []int
	err = c.Query(ctx, "select *"+from+" limit 0", args, func(result *generic.Result) error {
		for i, name := range result.Rows.Columns() {
			d := declare(result.TypeName(i))
			if fields = append(fields, generic.Field{Name: name, Type: d.reader()}); d.kind == "" {
				untyped, fields[i].As = append(untyped, i), undeclared
			}
		}
		return nil
	})
	if err != nil || len(untyped) == 0 {
		return fields, err
	}
	kinds := make([]record.Kind, len(fields))
	err = c.Query(ctx, fmt.Sprint("select *", from, " limit ", sampleRows), args, func(result *generic.Result) error {
		for result.Next() {
			for _, i := range untyped {
				kinds[i] = widen(kinds[i], result.Values[i])
			}
		}
		return nil
	})
	for _, i := range untyped {
		fields[i].Type = undeclared(cmp.Or(kinds[i], record.KindText))
	}
	return fields, err
}

// widen returns the kind that holds value as well as those of kind.
func widen(kind record.Kind, value driver.Value) record.Kind {
	own := record.KindText
	switch value.(type) {
	case nil:
		return kind
	case int64:
		own = record.KindInt
	case float64:
		own = record.KindDecimal
	case []byte:
		own = record.KindBytes
	}
	numbers := []record.Kind{record.KindInt, record.KindDecimal}
	switch {
	case kind == "" || kind == own:
		return own
	case slices.Contains(numbers, kind) && slices.Contains(numbers, own):
		return record.KindDecimal
	}
	return record.KindText
}

// undeclared reads a column that has no affinity to convert what it is compared with.
func undeclared(kind record.Kind) generic.Type {
	t := declaration{kind: kind, numeric: kind == record.KindDecimal}.reader()
	if t.Exact = false; kind == record.KindText {
		t.Compared = "cast(%s as text)"
	}
	return t
}

// reader checks every value, since any column may hold anything.
func (d declaration) reader() generic.Type {
	encode := d.encoder(d.kind)
	t := generic.Type{SpellKey: spellKey, Key: keyValue, Parameter: "?", Compared: "%s", Sought: func(value string) any {
		if sought, err := encode(value); err == nil {
			return sought
		}
		return nil
	}}
	t.Kind, t.Exact = d.kind, d.kind == record.KindInt
	switch d.kind {
	case record.KindText:
		t.Decode = decodeText
	case record.KindBytes:
		t.Decode = generic.DecodeBytes
	case record.KindInt:
		t.Decode = decodeInt
	case record.KindDecimal:
		t.Decode = d.decodeDecimal
	case record.KindDateTime:
		t.Decode, t.Compared = timeDecoder(fit.WallClock, record.DateTimeLayout), "julianday(%s)"
	case record.KindTimestamp:
		t.Decode, t.Compared = timeDecoder(fit.Instant, time.RFC3339Nano), "julianday(%s)"
	case record.KindDate:
		t.Decode = decodeDate
	default:
		t.Decode = func(dst, value []byte) ([]byte, error) {
			text, err := d.kind.Normalize(string(value))
			return append(dst, text...), err
		}
	}
	return t
}

func decodeText(dst, value []byte) ([]byte, error) {
	if !utf8.Valid(value) {
		return nil, errors.New("not UTF-8; select it with hex()")
	}
	return append(dst, value...), nil
}

func decodeInt(dst, value []byte) ([]byte, error) {
	n, err := strconv.ParseInt(string(value), 10, 64)
	if err != nil {
		return nil, errors.New("not a whole number; select the column with a cast to text or real")
	}
	return strconv.AppendInt(dst, n, 10), nil
}

// decodeDecimal gives back the declared places, which SQLite does not store.
func (d declaration) decodeDecimal(dst, value []byte) ([]byte, error) {
	n, err := decimal.Parse(string(value))
	return n.Round(max(n.Places(), d.digits.Scale)).Append(dst), err
}

func decodeDate(dst, value []byte) ([]byte, error) {
	date, err := fit.Date(string(value))
	if err != nil {
		return nil, err
	}
	return date.Append(dst), nil
}

func timeDecoder(parse func(string) (time.Time, error), layout string) func(dst, value []byte) ([]byte, error) {
	return func(dst, value []byte) ([]byte, error) {
		t, err := parse(string(value))
		if err != nil {
			return nil, fmt.Errorf("%w; select it with a cast to text, or through datetime()", err)
		}
		return t.UTC().AppendFormat(dst, layout), nil
	}
}

// spellKey keeps a value's storage class, by which SQLite sorts first. A text that
// could be taken for another class gets a quote before it.
func spellKey(dst []byte, value driver.Value) []byte {
	switch value := value.(type) {
	case []byte:
		return record.AppendBytes(dst, value)
	case string:
		if text, ok := keyValue(value).(string); !ok || text != value {
			dst = append(dst, '\'')
		}
	}
	return generic.AppendValue(dst, value)
}

// keyValue undoes spellKey.
func keyValue(key string) any {
	switch {
	case strings.HasPrefix(key, "'"):
		return key[1:]
	case strings.HasPrefix(key, `\x`):
		if b, err := encodeBytes(key); err == nil {
			return b
		}
	}
	return numberOrText(key)
}

// numberOrText returns the number that is spelled exactly so, or else the text.
// Beside an expression, SQLite takes any text for greater than any number.
func numberOrText(text string) any {
	if text == "" || !strings.ContainsAny(text[:1], "+-0123456789I") {
		return text
	}
	if n, err := strconv.ParseInt(text, 10, 64); err == nil && strconv.FormatInt(n, 10) == text {
		return n
	}
	if f, err := strconv.ParseFloat(text, 64); err == nil && string(generic.AppendValue(nil, f)) == text {
		return f
	}
	return text
}
