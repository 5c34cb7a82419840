package postgres

import (
	"encoding/binary"
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/millrace/millrace/core/decimal"
	"github.com/millrace/millrace/core/fault"
)

func intEncoder(bits int) encodeFunc {
	errUnfit := fault.Constraint.Errorf("not a whole number within the column's %d bits", bits)
	return func(dst []byte, value string) ([]byte, error) {
		n, err := strconv.ParseInt(value, 10, 64)
		if err != nil {
			d, err := decimal.Parse(strings.TrimSpace(value))
			if err != nil {
				return nil, errors.New("not a whole number")
			}
			var whole bool
			if n, whole = d.Int64(); !whole {
				return nil, errUnfit
			}
		}
		if unused := 64 - bits; n<<unused>>unused != n {
			return nil, errUnfit
		}
		return appendInt(dst, n, bits), nil
	}
}

func floatEncoder(bits int) encodeFunc {
	return func(dst []byte, value string) ([]byte, error) {
		value = strings.TrimSpace(value)
		f, err := strconv.ParseFloat(value, bits)
		switch {
		case errors.Is(err, strconv.ErrSyntax):
			return nil, errors.New("not a floating-point number")
		case err != nil || !spells(value, f, bits):
			return nil, fault.Constraint.Errorf("a float of %d bits would hold it as %s; round it first", bits, strconv.FormatFloat(f, 'g', -1, bits))
		case bits == 32:
			return binary.BigEndian.AppendUint32(dst, math.Float32bits(float32(f))), nil
		}
		return binary.BigEndian.AppendUint64(dst, math.Float64bits(f)), nil
	}
}

// spells reports whether f, the float nearest to value, has all of its digits.
func spells(value string, f float64, bits int) bool {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return true
	}
	digits := significant(value)
	return digits == significant(strconv.FormatFloat(f, 'e', -1, bits)) ||
		digits == significant(strconv.FormatFloat(f, 'e', len(digits)-1, bits))
}

// significant returns a number's digits from the first to the last that is not 0.
func significant(number string) string {
	if exponent := strings.IndexAny(number, "eE"); exponent >= 0 {
		number = number[:exponent]
	}
	return strings.Trim(strings.Replace(number, ".", "", 1), "+-0")
}

// numeric is the type numeric(precision, scale). A precision of 0 sets no bounds.
type numeric struct{ precision, scale int }

func numericOf(modifier int) numeric {
	if modifier < varHeader {
		return numeric{}
	}
	modifier -= varHeader
	return numeric{precision: modifier >> 16, scale: (modifier&0x7ff ^ 0x400) - 0x400} // 11 bits with a sign
}

// encode writes a header and the digits in groups of four, aligned at the point.
func (t numeric) encode(dst []byte, value string) ([]byte, error) {
	whole, fraction, plain := splitDigits(value)
	if !plain {
		d, err := decimal.Parse(strings.TrimSpace(value))
		if err != nil {
			return nil, err
		}
		value = d.String()
		whole, fraction, _ = splitDigits(value)
	}
	if err := t.check(whole, fraction); err != nil {
		return nil, err
	}
	var sign uint64
	if value[0] == '-' {
		sign = 0x4000
	}
	before, after := (len(whole)+3)/4, (len(fraction)+3)/4
	dst = binary.BigEndian.AppendUint64(dst, uint64(before+after)<<48|uint64(uint16(before-1))<<32|sign<<16|uint64(len(fraction)))
	for at := len(whole) - 4*before; at < len(whole); at += 4 {
		dst = binary.BigEndian.AppendUint16(dst, group(whole, at))
	}
	for at := 0; at < len(fraction); at += 4 {
		dst = binary.BigEndian.AppendUint16(dst, group(fraction, at))
	}
	return dst, nil
}

// group returns the four digits from at on, with zeros beyond both ends.
func group(digits string, at int) uint16 {
	var n uint16
	for i := at; i < at+4; i++ {
		if n *= 10; uint(i) < uint(len(digits)) {
			n += uint16(digits[i] - '0')
		}
	}
	return n
}

// splitDigits returns the digits before the point, without leading zeros, and
// those after it. plain is false unless value is spelled like -12.50.
func splitDigits(value string) (whole, fraction string, plain bool) {
	whole = strings.TrimPrefix(value, "-")
	plain = whole != "" && len(whole) <= decimal.MaxDigits
	point := len(whole)
	for i := range len(whole) {
		if whole[i] == '.' && i > 0 && point == len(whole) {
			point, fraction = i, whole[i+1:]
		} else if !isDigit(whole[i]) {
			plain = false
		}
	}
	for whole = whole[:point]; whole != "" && whole[0] == '0'; {
		whole = whole[1:]
	}
	return whole, fraction, plain
}

func (t numeric) check(whole, fraction string) error {
	switch {
	case t.precision == 0:
		return nil
	case len(whole) > max(t.precision-t.scale, 0):
		return fault.Constraint.Errorf("too large for numeric(%d,%d)", t.precision, t.scale)
	case len(fraction) <= t.scale:
		return nil
	}
	digits := whole + fraction
	if strings.Trim(digits[max(len(whole)+t.scale, 0):], "0") != "" {
		return fault.Constraint.Errorf("numeric(%d,%d) would round it; round it first", t.precision, t.scale)
	}
	return nil
}

// checkPlaces refuses a value that has more than so many digits after its last
// point, not counting zeros at their end.
func checkPlaces(value string, places int) error {
	point := strings.LastIndexByte(value, '.')
	for i := point + 1; point >= 0 && i < len(value) && isDigit(value[i]); i++ {
		if i-point > places && value[i] != '0' {
			return fault.Constraint.Errorf("the column would round it to %d decimal places; round it first", places)
		}
	}
	return nil
}
