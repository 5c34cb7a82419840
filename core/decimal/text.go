package decimal

import (
	"bytes"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"
)

// MaxDigits bounds the digits and the exponent of a parsed number.
const MaxDigits = 1000

var (
	// ErrSyntax is returned for text that is not a number.
	ErrSyntax = errors.New("not a decimal number")
	// ErrRange is returned for a number beyond [MaxDigits].
	ErrRange = fmt.Errorf("a number of more than %d digits", MaxDigits)
)

// Parse reads digits with an optional sign, point and exponent, as in
// "-12.50" or "1e-3".
func Parse(text string) (Decimal, error) {
	if text == "" {
		return Decimal{}, ErrSyntax
	}
	// Signs come at random, so they are handled without a branch.
	var negative, signed int
	if text[0] == '-' {
		negative = 1
	}
	if text[0] == '+' {
		signed = 1
	}
	digits, sign := text[negative+signed:], int64(1-2*negative)
	if len(digits) >= 4 && len(digits) <= 8 {
		if coefficient, places, ok := parseWord(digits); ok {
			return Decimal{small: sign * coefficient, places: places}, nil
		}
	}
	if len(digits) > 18 {
		return parseLong(text, digits)
	}
	var coefficient int64
	point := -1
	for i := range len(digits) {
		if c := digits[i] - '0'; c <= 9 {
			coefficient = coefficient*10 + int64(c)
		} else if digits[i] == '.' && point < 0 {
			point = i
		} else {
			return parseLong(text, digits)
		}
	}
	if digits == "" || digits == "." {
		return Decimal{}, ErrSyntax
	}
	coefficient *= sign
	if point < 0 {
		return Decimal{small: coefficient}, nil
	}
	return Decimal{small: coefficient, places: len(digits) - point - 1}, nil
}

func parseLong(text, unsigned string) (Decimal, error) {
	exponent := 0
	if e := strings.IndexAny(unsigned, "eE"); e >= 0 {
		var err error
		if exponent, err = strconv.Atoi(unsigned[e+1:]); err != nil && !errors.Is(err, strconv.ErrRange) {
			return Decimal{}, ErrSyntax
		}
		unsigned = unsigned[:e]
	}
	whole, fraction, _ := strings.Cut(unsigned, ".")
	digits := whole + fraction
	if digits == "" || strings.Trim(digits, "0123456789") != "" {
		return Decimal{}, ErrSyntax
	}
	if len(digits) > MaxDigits || exponent > MaxDigits || exponent < -MaxDigits {
		return Decimal{}, ErrRange
	}
	// Written out, the number must be within bounds too, or it could not be read back.
	places := len(fraction) - exponent
	if places >= MaxDigits || len(digits)-places > MaxDigits {
		return Decimal{}, ErrRange
	}
	coefficient, _ := new(big.Int).SetString(digits, 10)
	if text[0] == '-' {
		coefficient.Neg(coefficient)
	}
	if places < 0 {
		return fromBig(coefficient.Mul(coefficient, bigPower(-places)), 0), nil
	}
	return fromBig(coefficient, places), nil
}

// MustParse is [Parse] for constants: it panics on bad text.
func MustParse(text string) Decimal {
	d, err := Parse(text)
	if err != nil {
		panic(fmt.Sprintf("decimal: %q: %v", text, err))
	}
	return d
}

// Append appends d with all its places and no exponent. It may overwrite the
// spare capacity of b beyond the result.
func (d Decimal) Append(b []byte) []byte {
	if d.wide == nil && magnitude(d.small) < 1e7 && d.places <= 6 {
		return appendWord(b, d.small, d.places)
	}
	if d.Sign() < 0 {
		b = append(b, '-')
	}
	start := len(b)
	if d.wide != nil {
		b = new(big.Int).Abs(d.wide).Append(b, 10)
	} else {
		b = strconv.AppendUint(b, magnitude(d.small), 10)
	}
	if d.places == 0 {
		return b
	}
	for len(b)-start <= d.places {
		b = slices.Insert(b, start, '0')
	}
	b = append(b, 0)
	point := len(b) - 1 - d.places
	for i := len(b) - 1; i > point; i-- {
		b[i] = b[i-1]
	}
	b[point] = '.'
	return b
}

func (d Decimal) String() string { return string(d.Append(nil)) }

// MarshalText implements encoding.TextMarshaler.
func (d Decimal) MarshalText() ([]byte, error) { return d.Append(nil), nil }

// UnmarshalJSON takes a number with all its digits, or a string that holds one.
// Null is an error, since a pointer is the way to allow it.
func (d *Decimal) UnmarshalJSON(value []byte) error {
	return d.UnmarshalText(bytes.Trim(value, `"`))
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Decimal) UnmarshalText(text []byte) (err error) {
	*d, err = Parse(string(text))
	return err
}
