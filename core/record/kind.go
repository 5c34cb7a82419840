package record

import (
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/millrace/millrace/core/decimal"
	"github.com/millrace/millrace/internal/suggest"
)

// Kind is the type of a column, as job files spell it.
type Kind string

// The kinds, each with its canonical spelling.
const (
	KindText      Kind = "text"      // UTF-8
	KindInt       Kind = "int"       // -42, within 64 bits
	KindDecimal   Kind = "decimal"   // -12.50
	KindFloat     Kind = "float"     // 1.5e+20
	KindBool      Kind = "bool"      // true, false
	KindDate      Kind = "date"      // 2026-03-04
	KindDateTime  Kind = "datetime"  // 2026-03-04T15:04:05.5, in no zone
	KindTimestamp Kind = "timestamp" // 2026-03-04T15:04:05.5+08:00
	KindBytes     Kind = "bytes"     // \x00ff
	KindJSON      Kind = "json"      // any JSON value
)

// DateTimeLayout is the canonical spelling of [KindDateTime] for package time.
const DateTimeLayout = "2006-01-02T15:04:05.999999999"

// Kinds returns the names of all kinds.
func Kinds() []string {
	return []string{"text", "int", "decimal", "float", "bool", "date", "datetime", "timestamp", "bytes", "json"}
}

// UnmarshalText accepts the name of a kind.
func (k *Kind) UnmarshalText(text []byte) error {
	if !slices.Contains(Kinds(), string(text)) {
		return fmt.Errorf("unknown type %q; %s", text, suggest.Hint(string(text), Kinds()))
	}
	*k = Kind(text)
	return nil
}

// Normalize returns text in k's canonical spelling. It accepts the plain
// machine spellings only; a reader of people's files adds the local ones.
func (k Kind) Normalize(text string) (string, error) {
	if k == KindText {
		return text, nil
	}
	text = strings.TrimSpace(text)
	switch k {
	case KindInt:
		n, err := ParseInt(text)
		return strconv.FormatInt(n, 10), err
	case KindDecimal:
		d, err := decimal.Parse(text)
		return d.String(), err
	case KindFloat:
		f, err := ParseFloat(text)
		return string(AppendFloat(nil, f, 64)), err
	case KindBool:
		b, err := ParseBool(text)
		return strconv.FormatBool(b), err
	case KindDate:
		_, err := ParseDate(text)
		return text, err
	case KindDateTime:
		t, err := ParseDateTime(text)
		return t.Format(DateTimeLayout), err
	case KindTimestamp:
		t, err := ParseTimestamp(text)
		return t.Format(time.RFC3339Nano), err
	case KindBytes:
		_, err := ParseBytes(text)
		return strings.ToLower(text), err
	default:
		if !json.Valid([]byte(text)) {
			return "", errors.New("not JSON")
		}
		return text, nil
	}
}

// ParseInt reads a whole number, also one written as 12.00.
func ParseInt(text string) (int64, error) {
	if n, err := strconv.Atoi(text); err == nil {
		return int64(n), nil
	}
	if d, err := decimal.Parse(text); err == nil {
		if n, ok := d.Int64(); ok {
			return n, nil
		}
	}
	return 0, errors.New("not a whole number within 64 bits")
}

// ParseFloat reads a floating-point number.
func ParseFloat(text string) (float64, error) {
	f, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return 0, errors.New("not a floating-point number")
	}
	return f, nil
}

// AppendFloat appends the shortest text that reads back as f, a float of 32 or
// 64 bits.
func AppendFloat(b []byte, f float64, bits int) []byte {
	if abs := max(f, -f); abs == 0 || abs >= 1e-6 && abs < 1e21 {
		return strconv.AppendFloat(b, f, 'f', -1, bits)
	}
	return strconv.AppendFloat(b, f, 'g', -1, bits)
}

// ParseBool reads true or false, yes or no, their initials, or 1 or 0, in any case.
func ParseBool(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "t", "yes", "y", "1":
		return true, nil
	case "false", "f", "no", "n", "0":
		return false, nil
	}
	return false, errors.New("not true or false")
}

// ParseDateTime reads a date and time without a zone, and returns it as UTC.
func ParseDateTime(text string) (time.Time, error) {
	return parseTime(text, "not a date and time like 2026-03-04T15:04:05", DateTimeLayout, "2006-01-02T15:04", time.DateOnly)
}

// ParseTimestamp reads a date and time with its offset from UTC.
func ParseTimestamp(text string) (time.Time, error) {
	return parseTime(text, "not a date and time with an offset, like 2026-03-04T15:04:05+01:00",
		time.RFC3339, DateTimeLayout+"Z07", DateTimeLayout+"Z0700", "2006-01-02T15:04Z07:00")
}

func parseTime(text, complaint string, layouts ...string) (time.Time, error) {
	if len(text) > len(time.DateOnly) && text[len(time.DateOnly)] == ' ' {
		text = strings.Replace(text, " ", "T", 1)
	}
	for _, layout := range layouts {
		// In UTC, so that the host's own zone never attaches itself to a value.
		if t, err := time.ParseInLocation(layout, text, time.UTC); err == nil && t.Year() > 0 {
			return t, nil
		}
	}
	return time.Time{}, errors.New(complaint)
}

// ParseBytes reads \x and hexadecimal digits.
func ParseBytes(text string) ([]byte, error) {
	digits, marked := strings.CutPrefix(text, `\x`)
	b, err := hex.DecodeString(digits)
	if !marked || err != nil {
		return nil, errors.New(`not bytes like \x00ff`)
	}
	return b, nil
}

// AppendBytes appends value in the spelling of [KindBytes].
func AppendBytes(b, value []byte) []byte { return hex.AppendEncode(append(b, `\x`...), value) }

// ValueError is a value that is not of its column's kind.
type ValueError struct {
	Column string
	Value  string
	Err    error
}

func (e *ValueError) Error() string {
	return fmt.Sprintf("column %q: value %.200q: %v", e.Column, e.Value, e.Err)
}

func (e *ValueError) Unwrap() error { return e.Err }
