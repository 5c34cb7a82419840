package spelling

import (
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/millrace/millrace/core/record"
)

// Mark is what stands between a number's whole part and its fraction.
type Mark uint8

// The marks.
const (
	UnknownMark Mark = iota
	Point
	Comma
	// LikelyPoint reads the fraction 1.234 as programs write it, and has no
	// opinion on 1,234.
	LikelyPoint
)

var (
	errTwoNumbers = errors.New("its mark could be a decimal or a thousands mark; set `decimal-mark` to point or comma")
	errNotPoint   = errors.New("has a decimal comma, but the column is read with a decimal point; mend the value, or set `decimal-mark: comma`")
	errNotComma   = errors.New("has a decimal point, but the column is read with a decimal comma; mend the value, or set `decimal-mark: point`")
	errExponent   = errors.New("a whole number with an exponent has probably lost digits in a spreadsheet; export it in full")
)

// number is a number less its sign, currency symbol and exponent.
type number struct {
	negative       bool
	body, exponent string
}

func splitNumber(text string) number {
	if text == "" || isDigit(text[0]) && isDigit(text[len(text)-1]) {
		return splitExponent(text, false)
	}
	const padding = "$€£¥₹ \u00a0\u202f"
	text = strings.Trim(text, padding)
	for _, sign := range [...]struct{ before, after string }{{"-", ""}, {"−", ""}, {"(", ")"}, {"", "-"}, {"+", ""}} {
		if rest, ok := strings.CutPrefix(text, sign.before); ok {
			if rest, ok = strings.CutSuffix(rest, sign.after); ok {
				return splitExponent(strings.Trim(rest, padding), sign.before != "+")
			}
		}
	}
	return splitExponent(text, false)
}

func splitExponent(text string, negative bool) number {
	for i := range len(text) {
		if text[i]|0x20 == 'e' {
			if power := strings.TrimLeft(text[i+1:], "+-"); power != "" && digits(power) == len(power) {
				return number{negative, text[:i], text[i:]}
			}
			break
		}
	}
	return number{negative, text, ""}
}

// reads reports whether n is a number if its decimal mark is mark.
func (n number) reads(mark byte) bool {
	whole, fraction, _ := strings.Cut(n.body, string(rune(mark)))
	if digits(fraction) != len(fraction) {
		return false
	}
	lead := digits(whole)
	if lead == len(whole) {
		return lead+len(fraction) > 0
	}
	// The groups are of three digits or, as in India, of two before the last.
	separator, size := utf8.DecodeRuneInString(whole[lead:])
	if lead == 0 || lead > 3 || whole[0] == '0' || !strings.ContainsRune(".,' ’\u00a0\u2009\u202f", separator) {
		return false
	}
	between, width := whole[lead:lead+size], 0
	for rest := whole[lead:]; ; {
		var found bool
		rest, found = strings.CutPrefix(rest, between)
		group := digits(rest)
		if rest = rest[group:]; !found || rest == "" {
			return found && group == 3
		}
		if group != 3 && (group != 2 || separator != ',' || lead > 2) || width != 0 && group != width {
			return false
		}
		width = group
	}
}

// append appends n as a program writes it.
func (n number) append(dst []byte, mark byte) []byte {
	if n.negative {
		dst = append(dst, '-')
	}
	for i := range len(n.body) {
		if c := n.body[i]; isDigit(c) {
			dst = append(dst, c)
		} else if c == mark {
			dst = append(dst, '.')
		}
	}
	return append(dst, n.exponent...)
}

func (c Convention) appendNumber(dst []byte, kind record.Kind, text string) ([]byte, error) {
	n := splitNumber(text)
	point, comma := n.reads('.'), n.reads(',')
	mark := byte('.')
	switch {
	case !point && !comma:
		return appendNormal(dst, kind, text) // NaN, or the kind's own complaint
	case kind == record.KindInt && n.exponent != "":
		return dst, errExponent
	case !point && (c.Mark == Point || c.Mark == LikelyPoint):
		return dst, errNotPoint
	case !comma && c.Mark == Comma:
		return dst, errNotComma
	case !point || c.Mark == Comma:
		mark = ','
	case !comma || c.Mark == Point || !strings.ContainsAny(n.body, ".,"):
	case c.Mark == UnknownMark || kind == record.KindInt || strings.Contains(n.body, ","):
		return dst, errTwoNumbers
	}
	out := n.append(dst, mark)
	plain := out[len(dst):]
	if kind == record.KindDecimal && Point.IsDecimal(plain) || kind == record.KindInt && IsInt(plain) {
		return out, nil
	}
	return appendNormal(dst, kind, string(plain))
}
