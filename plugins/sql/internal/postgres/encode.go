package postgres

import (
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/plugins/sql/internal/fit"
)

// columnType is a column's type as the catalog has it.
type columnType struct {
	oid      uint32
	modifier int    // atttypmod: a length or precision, or -1
	sql      string // the name, without the modifier
	element  uint32 // of an array
}

// varHeader is added to the modifiers of text and numeric types.
const varHeader = 4

// encodeFunc appends a value in binary form. It refuses, as fault.Constraint,
// whatever the server would silently round or cut; its other errors are values
// that cannot be read.
type encodeFunc func(dst []byte, value string) ([]byte, error)

// encoder sends values to a column.
type encoder struct {
	encode encodeFunc
	// parsed means that values travel as text for the server to parse, which a
	// binary COPY cannot ask for.
	parsed bool
}

// encoderOf returns the encoder for values of a kind.
func (t columnType) encoderOf(kind record.Kind) encoder {
	if t.oid == pgtype.TimestamptzOID && kind != record.KindTimestamp {
		// A time without an offset is in the session's zone, which only the server knows.
		return parsedAfter(localTimeCheck(t.modifier))
	}
	if encode := t.binaryEncoder(); encode != nil {
		return encoder{encode: encode}
	}
	return parsedAfter(t.check())
}

// binaryEncoder returns nil for the types whose binary form is not known here.
func (t columnType) binaryEncoder() encodeFunc {
	switch t.oid {
	case pgtype.TextOID:
		return encodeText
	case pgtype.VarcharOID, pgtype.BPCharOID:
		return boundedTextEncoder(t.modifier-varHeader, t.oid == pgtype.BPCharOID)
	case pgtype.Int2OID:
		return intEncoder(16)
	case pgtype.Int4OID:
		return intEncoder(32)
	case pgtype.Int8OID:
		return intEncoder(64)
	case pgtype.NumericOID:
		return numericOf(t.modifier).encode
	case pgtype.Float4OID:
		return floatEncoder(32)
	case pgtype.Float8OID:
		return floatEncoder(64)
	case pgtype.BoolOID:
		return encodeBool
	case pgtype.DateOID:
		return encodeDate
	case pgtype.TimestampOID:
		return timeEncoder(t.modifier, fit.WallClock)
	case pgtype.TimestamptzOID:
		return timeEncoder(t.modifier, record.ParseTimestamp)
	case pgtype.ByteaOID:
		return encodeBytes
	case pgtype.UUIDOID:
		return encodeUUID
	case pgtype.JSONOID:
		return encodeJSON
	case pgtype.JSONBOID:
		return func(dst []byte, value string) ([]byte, error) { return encodeJSON(append(dst, 1), value) } // version 1
	}
	return nil
}

// check returns what refuses the values that the server would change while it
// parses them, or nil if it changes none.
func (t columnType) check() func(value string) error {
	switch t.oid {
	case pgtype.TimeOID, pgtype.TimetzOID:
		return func(value string) error { return checkFraction(value, t.modifier) }
	case pgtype.IntervalOID:
		return func(value string) error { return checkFraction(value, int(int16(t.modifier))) }
	case moneyOID:
		return func(value string) error { return fit.Places(value, 2) }
	case pgtype.NameOID:
		return maxBytes(63)
	case pgtype.QCharOID:
		return maxBytes(1)
	}
	switch element := (columnType{oid: t.element, modifier: t.modifier}); t.element {
	case pgtype.NumericOID, pgtype.Float4OID, pgtype.Float8OID, pgtype.DateOID, pgtype.TimestampOID, pgtype.TimestamptzOID:
		return elementsCheck(element.binaryEncoder())
	}
	return nil
}

const moneyOID = 790

func maxBytes(limit int) func(string) error {
	return func(value string) error { return fit.Size(len(value), limit) }
}

// elementsCheck checks an array whose elements hold no punctuation of arrays.
// What it cannot read, such as NULL, it leaves to the server.
func elementsCheck(encode encodeFunc) func(string) error {
	return func(value string) error {
		for element := range strings.FieldsFuncSeq(value, func(r rune) bool { return strings.ContainsRune(`{},"`, r) }) {
			if _, err := encode(nil, element); fault.Constraint.Has(err) {
				return err
			}
		}
		return nil
	}
}

func parsedAfter(check func(string) error) encoder {
	return encoder{parsed: true, encode: func(dst []byte, value string) ([]byte, error) {
		if check != nil {
			if err := check(value); err != nil {
				return nil, err
			}
		}
		return encodeText(dst, value)
	}}
}

func encodeText(dst []byte, value string) ([]byte, error) {
	if strings.IndexByte(value, 0) >= 0 {
		return nil, fault.Constraint.Errorf("PostgreSQL cannot store the NUL character")
	}
	if !utf8.ValidString(value) {
		return nil, fit.ErrNotUTF8
	}
	return append(dst, value...), nil
}

// boundedTextEncoder counts trailing spaces too, which the server would cut off,
// unless the type pads with them. A negative length sets no bound.
func boundedTextEncoder(length int, padded bool) encodeFunc {
	return func(dst []byte, value string) ([]byte, error) {
		if padded {
			value = strings.TrimRight(value, " ")
		}
		if err := fit.Length(value, length); err != nil {
			return nil, err
		}
		return encodeText(dst, value)
	}
}

func encodeBool(dst []byte, value string) ([]byte, error) {
	b, err := record.ParseBool(strings.TrimSpace(value))
	if b {
		return append(dst, 1), err
	}
	return append(dst, 0), err
}

func encodeBytes(dst []byte, value string) ([]byte, error) {
	b, err := record.ParseBytes(value)
	return append(dst, b...), err
}

func encodeUUID(dst []byte, value string) ([]byte, error) {
	digits := strings.ReplaceAll(strings.Trim(value, " {}"), "-", "")
	out, err := hex.AppendDecode(dst, []byte(digits))
	if err != nil || len(digits) != 32 {
		return nil, errors.New("not a UUID")
	}
	return out, nil
}

func encodeJSON(dst []byte, value string) ([]byte, error) {
	out, err := encodeText(dst, value)
	if err == nil && !json.Valid(out[len(dst):]) {
		err = errors.New("not JSON")
	}
	return out, err
}

// appendInt appends the low bits of n, as the protocol orders them.
func appendInt(dst []byte, n int64, bits int) []byte {
	switch bits {
	case 16:
		return binary.BigEndian.AppendUint16(dst, uint16(n))
	case 32:
		return binary.BigEndian.AppendUint32(dst, uint32(n))
	default:
		return binary.BigEndian.AppendUint64(dst, uint64(n))
	}
}
