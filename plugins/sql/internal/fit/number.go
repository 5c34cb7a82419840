package fit

import (
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/millrace/millrace/core/decimal"
	"github.com/millrace/millrace/core/fault"
)

// Int reads a signed whole number of so many bits.
func Int(value string, bits int) (int64, error) {
	n, err := strconv.ParseInt(value, 10, 64)
	whole := true
	if err != nil {
		d, err := decimal.Parse(strings.TrimSpace(value))
		if err != nil {
			return 0, errors.New("not a whole number")
		}
		n, whole = d.Int64()
	}
	if unused := 64 - bits; !whole || n<<unused>>unused != n {
		return 0, fault.Constraint.Errorf("not a whole number within the column's %d bits", bits)
	}
	return n, nil
}

// Float reads a number of which a float of so many bits has all digits.
func Float(value string, bits int) (float64, error) {
	value = strings.TrimSpace(value)
	f, err := strconv.ParseFloat(value, bits)
	switch {
	case errors.Is(err, strconv.ErrSyntax):
		return 0, errors.New("not a floating-point number")
	case err != nil || !spells(value, f, bits):
		return 0, fault.Constraint.Errorf("a float of %d bits would hold it as %s; round it first", bits, strconv.FormatFloat(f, 'g', -1, bits))
	}
	return f, nil
}

// spells reports whether f, the float nearest to value, has all of its digits.
func spells(value string, f float64, bits int) bool {
	if math.IsNaN(f) || math.IsInf(f, 0) || Shortest(value, f, bits) {
		return true
	}
	digits := significant(value)
	return digits == significant(strconv.FormatFloat(f, 'e', len(digits)-1, bits))
}

// Shortest reports whether value has the digits of f's shortest spelling.
func Shortest(value string, f float64, bits int) bool {
	return significant(strings.TrimSpace(value)) == significant(strconv.FormatFloat(f, 'e', -1, bits))
}

// significant returns a number's digits from the first to the last that is not 0.
func significant(number string) string {
	if exponent := strings.IndexAny(number, "eE"); exponent >= 0 {
		number = number[:exponent]
	}
	return strings.Trim(strings.Replace(number, ".", "", 1), "+-0")
}

// Numeric is the type numeric(Precision, Scale). A precision of 0 sets no bounds.
type Numeric struct{ Precision, Scale int }

// Digits is a decimal number. Whole has no leading zeros.
type Digits struct {
	Negative        bool
	Whole, Fraction string
}

// Digits reads a number that the type holds.
func (t Numeric) Digits(value string) (Digits, error) {
	whole, fraction, plain := splitDigits(value)
	if !plain {
		d, err := decimal.Parse(strings.TrimSpace(value))
		if err != nil {
			return Digits{}, err
		}
		value = d.String()
		whole, fraction, _ = splitDigits(value)
	}
	return Digits{value[0] == '-', whole, fraction}, t.check(whole, fraction)
}

func isDigit(c byte) bool { return c-'0' <= 9 }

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

func (t Numeric) check(whole, fraction string) error {
	switch {
	case t.Precision == 0:
		return nil
	case len(whole) > max(t.Precision-t.Scale, 0):
		return fault.Constraint.Errorf("too large for numeric(%d,%d)", t.Precision, t.Scale)
	case len(fraction) <= t.Scale:
		return nil
	}
	digits := whole + fraction
	if strings.Trim(digits[max(len(whole)+t.Scale, 0):], "0") != "" {
		return fault.Constraint.Errorf("numeric(%d,%d) would round it; round it first", t.Precision, t.Scale)
	}
	return nil
}

// Places refuses a value that has more than so many digits after its last
// point, not counting zeros at their end.
func Places(value string, places int) error {
	point := strings.LastIndexByte(value, '.')
	for i := point + 1; point >= 0 && i < len(value) && isDigit(value[i]); i++ {
		if i-point > places && value[i] != '0' {
			return fault.Constraint.Errorf("the column would round it to %d decimal places; round it first", places)
		}
	}
	return nil
}
