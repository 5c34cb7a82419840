package mysql

import (
	"cmp"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/plugins/sql/internal/fit"
	"github.com/millrace/millrace/plugins/sql/internal/generic"
)

// encodeFunc appends a value as a literal. Its errors are those of package fit.
type encodeFunc func(dst []byte, value string) ([]byte, error)

// declared splits a type such as decimal(10,2) unsigned.
var declared = regexp.MustCompile(`\A(\w*)(?:\((\d+)(?:,(\d+))?\))?`)

// textBytes is what the types hold that cut off trailing spaces to make a value fit.
var textBytes = map[string]int{"tinytext": 1<<8 - 1, "text": 1<<16 - 1, "mediumtext": 1<<24 - 1}

// encoderOf checks what strict mode lets pass, and leaves the rest to the server.
func encoderOf(v generic.Value) encodeFunc {
	if v.Column == nil {
		return kindEncoder(v.Kind)
	}
	match := declared.FindStringSubmatch(v.Column.Type)
	name, size, scale := match[1], generic.Integer(match[2]), generic.Integer(match[3])
	switch name {
	case "tinyint", "smallint", "mediumint", "int", "bigint", "bit":
		return wholeEncoder(v.Kind == record.KindBool || size == 1)
	case "year":
		return encodeYear
	case "decimal":
		return decimalEncoder(fit.Numeric{Precision: size, Scale: scale})
	case "float":
		return floatEncoder(32, fit.Numeric{Precision: size, Scale: scale})
	case "double":
		return floatEncoder(64, fit.Numeric{Precision: size, Scale: scale})
	case "date":
		return encodeDate
	case "datetime":
		return timeEncoder(size, fit.WallClock)
	case "timestamp":
		return timeEncoder(size, fit.Instant)
	case "time":
		return textAfter(func(value string) error { return checkTime(value, size) })
	case "char":
		return textAfter(func(value string) error { return fit.Length(strings.TrimRight(value, " "), size) })
	case "varchar":
		return textAfter(func(value string) error { return fit.Length(value, size) })
	case "tinytext", "text", "mediumtext":
		if limit := textBytes[name]; strings.HasPrefix(v.Column.Collation, "utf8") {
			return textAfter(func(value string) error { return fit.Size(len(value), limit) })
		}
		return textAfter(func(value string) error { return fit.Length(value, textBytes[name]) })
	case "enum", "set":
		return textAfter(memberCheck(v.Column.Type, name == "set"))
	case "json":
		return textAfter(checkJSON)
	case "binary":
		return bytesEncoder(size)
	case "varbinary", "tinyblob", "blob", "mediumblob", "longblob":
		return bytesEncoder(-1)
	case "longtext":
		return encodeText
	}
	return kindEncoder(v.Kind)
}

// kindEncoder serves a value whose column is not known.
func kindEncoder(kind record.Kind) encodeFunc {
	switch kind {
	case record.KindInt, record.KindBool:
		return wholeEncoder(true)
	case record.KindDecimal:
		return decimalEncoder(fit.Numeric{Precision: 65, Scale: 30})
	case record.KindFloat:
		return floatEncoder(64, fit.Numeric{})
	case record.KindDateTime, record.KindTimestamp:
		return timeEncoder(6, fit.Instant)
	case record.KindBytes:
		return bytesEncoder(-1)
	default:
		return encodeText
	}
}

// appendQuoted doubles quotes, which ends no text early in any sql_mode.
func appendQuoted(dst []byte, text string) []byte {
	dst = append(dst, '\'')
	start := 0
	for i := range len(text) {
		if c := text[i]; c == '\'' || c == '\\' {
			dst, start = append(dst, text[start:i+1]...), i
		}
	}
	return append(append(dst, text[start:]...), '\'')
}

func encodeText(dst []byte, value string) ([]byte, error) {
	if !utf8.ValidString(value) {
		return nil, fit.ErrNotUTF8
	}
	return appendQuoted(dst, value), nil
}

func textAfter(check func(string) error) encodeFunc {
	return func(dst []byte, value string) ([]byte, error) {
		if err := check(value); err != nil {
			return nil, err
		}
		return encodeText(dst, value)
	}
}

// wholeEncoder leaves the range to the server. With flags, it takes true and false too.
func wholeEncoder(flags bool) encodeFunc {
	return func(dst []byte, value string) ([]byte, error) {
		n, err := fit.Int(value, 64)
		if err == nil {
			return strconv.AppendInt(dst, n, 10), nil
		}
		if large, unsignedErr := strconv.ParseUint(strings.TrimSpace(value), 10, 64); unsignedErr == nil {
			return strconv.AppendUint(dst, large, 10), nil
		}
		if flag, flagErr := record.ParseBool(strings.TrimSpace(value)); flags && flagErr == nil {
			return strconv.AppendBool(dst, flag), nil
		}
		return nil, err
	}
}

func encodeYear(dst []byte, value string) ([]byte, error) {
	year, err := fit.Int(value, 64)
	if err == nil && year != 0 && (year < 1901 || year > 2155) {
		err = fault.Constraint.Errorf("a year column holds 1901 to 2155")
	}
	return strconv.AppendInt(dst, year, 10), err
}

func decimalEncoder(t fit.Numeric) encodeFunc {
	return func(dst []byte, value string) ([]byte, error) {
		digits, err := t.Digits(value)
		if digits.Negative {
			dst = append(dst, '-')
		}
		dst = append(dst, cmp.Or(digits.Whole, "0")...)
		if fraction := digits.Fraction[:min(len(digits.Fraction), t.Scale)]; fraction != "" {
			dst = append(append(dst, '.'), fraction...)
		}
		return dst, err
	}
}

// floatEncoder also keeps to the digits of a type such as float(7,4).
func floatEncoder(bits int, digits fit.Numeric) encodeFunc {
	return func(dst []byte, value string) ([]byte, error) {
		f, err := fit.Float(value, bits)
		switch {
		case err != nil:
		case math.IsNaN(f) || math.IsInf(f, 0):
			err = fault.Constraint.Errorf("MySQL holds only finite numbers")
		case digits.Precision > 0:
			_, err = digits.Digits(value)
		}
		return strconv.AppendFloat(dst, f, 'e', -1, 64), err
	}
}

// zeroDate is MySQL's own "no date", which the server's sql_mode allows or refuses.
var zeroDate = regexp.MustCompile(`\A0000-00-00(?:[ T]00:00:00(?:\.0+)?)?\z`)

func encodeDate(dst []byte, value string) ([]byte, error) {
	date, err := fit.Date(value)
	if err != nil {
		return encodeZeroDate(dst, value, err)
	}
	return append(date.Append(append(dst, '\'')), '\''), nil
}

func encodeZeroDate(dst []byte, value string, otherwise error) ([]byte, error) {
	if zeroDate.MatchString(value) {
		return append(dst, "'0000-00-00'"...), nil
	}
	return nil, otherwise
}

func timeEncoder(precision int, parse func(string) (time.Time, error)) encodeFunc {
	return func(dst []byte, value string) ([]byte, error) {
		t, err := parse(strings.TrimSpace(value))
		if err != nil {
			return encodeZeroDate(dst, value, err)
		}
		return append(t.UTC().AppendFormat(append(dst, '\''), fit.TimeLayout), '\''), fit.Places(value, precision)
	}
}

var duration = regexp.MustCompile(`\A\s*-?\d{1,3}:\d\d(?::\d\d(?:\.\d+)?)?\s*\z`)

func checkTime(value string, precision int) error {
	if !duration.MatchString(value) {
		return errors.New("not a time such as 15:04:05")
	}
	return fit.Places(value, precision)
}

// bytesEncoder takes only values of the given length, unless that is negative.
func bytesEncoder(length int) encodeFunc {
	return func(dst []byte, value string) ([]byte, error) {
		b, err := record.ParseBytes(value)
		if err == nil && length >= 0 && len(b) != length {
			err = fault.Constraint.Errorf("the column holds exactly %d bytes", length)
		}
		return append(hex.AppendEncode(append(dst, "x'"...), b), '\''), err
	}
}

var (
	member   = regexp.MustCompile(`'((?:[^']|'')*)'`)
	unescape = strings.NewReplacer(`''`, `'`, `\\`, `\`, `\n`, "\n", `\r`, "\r", `\0`, "\x00")
)

// memberCheck wants members as they were declared. The server would take another
// letter case, and a number for the member at that place.
func memberCheck(declaration string, several bool) func(string) error {
	members := map[string]bool{}
	for _, match := range member.FindAllStringSubmatch(declaration, -1) {
		members[unescape.Replace(match[1])] = true
	}
	return func(value string) error {
		if members[value] || several && (value == "" || !slices.ContainsFunc(strings.Split(value, ","), func(part string) bool { return !members[part] })) {
			return nil
		}
		return fault.Constraint.Errorf("not of %.200s", declaration)
	}
}

// checkJSON refuses the numbers that MySQL's binary JSON would round.
func checkJSON(value string) error {
	if !json.Valid([]byte(value)) {
		return errors.New("not JSON")
	}
	tokens := json.NewDecoder(strings.NewReader(value))
	tokens.UseNumber()
	for token, err := tokens.Token(); err == nil; token, err = tokens.Token() {
		number, ok := token.(json.Number)
		if !ok {
			continue
		}
		_, signedErr := number.Int64()
		if _, unsignedErr := strconv.ParseUint(number.String(), 10, 64); signedErr == nil || unsignedErr == nil {
			continue
		}
		if _, err := fit.Float(number.String(), 64); err != nil {
			return fmt.Errorf("the number %.40s: %w", number, err)
		}
	}
	return nil
}
