package postgres

import (
	"encoding/binary"
	"math"

	"github.com/millrace/millrace/plugins/sql/internal/fit"
)

func intEncoder(bits int) encodeFunc {
	return func(dst []byte, value string) ([]byte, error) {
		n, err := fit.Int(value, bits)
		return appendInt(dst, n, bits), err
	}
}

func floatEncoder(bits int) encodeFunc {
	return func(dst []byte, value string) ([]byte, error) {
		f, err := fit.Float(value, bits)
		if bits == 32 {
			return binary.BigEndian.AppendUint32(dst, math.Float32bits(float32(f))), err
		}
		return binary.BigEndian.AppendUint64(dst, math.Float64bits(f)), err
	}
}

// numeric encodes the type numeric(precision, scale).
type numeric fit.Numeric

func numericOf(modifier int) numeric {
	if modifier < varHeader {
		return numeric{}
	}
	modifier -= varHeader
	return numeric{Precision: modifier >> 16, Scale: (modifier&0x7ff ^ 0x400) - 0x400} // 11 bits with a sign
}

// encode writes a header and the digits in groups of four, aligned at the point.
func (t numeric) encode(dst []byte, value string) ([]byte, error) {
	digits, err := fit.Numeric(t).Digits(value)
	if err != nil {
		return nil, err
	}
	whole, fraction := digits.Whole, digits.Fraction
	var sign uint64
	if digits.Negative {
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
