package fixed

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"unsafe"

	"github.com/millrace/millrace/core/decimal"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/plugins/internal/spelling"
)

// The overpunched digits from 0 to 9. ASCII compilers have a second negative set.
const (
	punchedPlus       = "{ABCDEFGHI"
	punchedMinus      = "}JKLMNOPQR"
	punchedMinusASCII = "pqrstuvwxy"
)

var (
	errNoSign  = errors.New("does not end in its sign; check the field's place, or take out `sign: trailing`")
	errNoPunch = errors.New("has no overpunched sign where one should be")
	errMark    = errors.New("has a mark, but its places are implied; give the field a `decimal-mark`")
	errDigits  = errors.New("not a number; if its sign is in a digit, give the field `sign: overpunch`")
)

// appendNumber appends the canonical spelling of a number. text has no padding but
// zeros, and signed says that its trailing sign was a space.
func (s *slot) appendNumber(dst, text []byte, signed bool) ([]byte, error) {
	var room [40]byte
	negative := false
	switch last := len(text) - 1; {
	case strings.HasSuffix(s.Sign, "overpunch"):
		if s.Sign != "overpunch" {
			last = 0
		}
		if c := text[last]; !isDigit(c) {
			n := strings.IndexByte(punchedPlus+punchedMinus+punchedMinusASCII, c)
			if n < 0 {
				return dst, errNoPunch
			}
			text, negative = append(room[:0], text...), n >= len(punchedPlus)
			text[last] = byte('0' + n%10)
		}
	case text[last] == '-' || text[last] == '+':
		text, negative = bytes.TrimRight(text[:last], " "), text[last] == '-'
	case s.Sign == "trailing" && !signed:
		return dst, errNoSign
	case text[0] == '-' || text[0] == '+':
		text, negative = bytes.TrimLeft(text[1:], " "), text[0] == '-'
	}
	start := len(dst)
	out, ok := s.appendDigits(dst, text, negative)
	switch {
	case ok && (s.kind == record.KindDecimal && len(out)-start < decimal.MaxDigits || spelling.IsInt(out[start:])):
		return out, nil
	case ok:
		return spelling.Convention{Mark: spelling.Point}.Append(dst, s.kind, string(out[start:]))
	case s.implied() && bytes.ContainsAny(text, ".,"):
		return dst, errMark
	case s.implied() || len(text) == 0:
		return dst, errDigits
	}
	convention := spelling.Convention{Mark: spelling.LikelyPoint}
	if s.DecimalMark != "" {
		if convention.Mark = spelling.Point; s.DecimalMark == "comma" {
			convention.Mark = spelling.Comma
		}
	}
	if negative {
		return convention.Append(dst, s.kind, "-"+string(text))
	}
	return convention.Append(dst, s.kind, string(text))
}

// appendDigits appends a number that is digits, with the field's mark if it may have one.
func (s *slot) appendDigits(dst, text []byte, negative bool) (_ []byte, ok bool) {
	mark, zero := -1, true
	for i, c := range text {
		switch {
		case isDigit(c):
			zero = zero && c == '0'
		case c != s.mark() || mark >= 0 || s.implied() || s.kind == record.KindInt || i == len(text)-1:
			return dst, false
		default:
			mark = i
		}
	}
	whole, fraction, places := text, text[:0], 0
	if mark >= 0 {
		whole, fraction = text[:mark], text[mark+1:]
	} else if s.implied() {
		places = *s.Places
		whole, fraction = text[:max(len(text)-places, 0)], text[max(len(text)-places, 0):]
	}
	for len(whole) > 0 && whole[0] == '0' {
		whole = whole[1:]
	}
	if negative && !zero {
		dst = append(dst, '-')
	}
	if dst = append(dst, whole...); len(whole) == 0 {
		dst = append(dst, '0')
	}
	if len(fraction) > 0 {
		dst = append(appendRepeated(append(dst, '.'), '0', places-len(fraction)), fraction...)
	}
	return dst, len(text) > 0
}

func (s *slot) mark() byte {
	if s.DecimalMark == "comma" {
		return ','
	}
	return '.'
}

// appendSpelledNumber appends a canonical number, filled with zeros if those pad it.
func (s *slot) appendSpelledNumber(dst []byte, value string) ([]byte, error) {
	value, negative := strings.CutPrefix(value, "-")
	whole, fraction, _ := strings.Cut(value, ".")
	places := len(fraction)
	if s.Places != nil {
		if places = *s.Places; len(fraction) > places {
			if strings.TrimRight(fraction[places:], "0") != "" {
				return dst, fmt.Errorf("has more than the field's %d places; round it first", places)
			}
			fraction = fraction[:places]
		}
	}
	marked := places > 0 && !s.implied()
	if whole == "0" && places > 0 && !marked {
		whole = ""
	}
	sign, punches := byte('+'), punchedPlus
	if negative {
		sign, punches = '-', punchedMinus
	}
	leading, size := s.Sign == "leading" || s.Sign == "" && negative, len(whole)+places
	if marked {
		size++
	}
	if leading || s.Sign == "trailing" {
		size++
	}
	if leading {
		dst = append(dst, sign)
	}
	first := len(dst)
	if s.pad == '0' {
		dst = appendRepeated(dst, '0', s.to-s.from-size)
	}
	if dst = append(dst, whole...); marked {
		dst = append(dst, s.mark())
	}
	dst = appendRepeated(append(dst, fraction...), '0', places-len(fraction))
	switch s.Sign {
	case "trailing":
		dst = append(dst, sign)
	case "overpunch":
		dst[len(dst)-1] = punches[dst[len(dst)-1]-'0']
	case "leading-overpunch":
		dst[first] = punches[dst[first]-'0']
	}
	return dst, nil
}

func appendRepeated(dst []byte, c byte, n int) []byte {
	const spaces = "                                "
	for ; c == ' ' && n > 0; n -= len(spaces) {
		dst = append(dst, spaces[:min(n, len(spaces))]...)
	}
	for ; n > 0; n-- {
		dst = append(dst, c)
	}
	return dst
}

func isDigit(c byte) bool { return c-'0' <= 9 }

// bytesOf views text, for reading only.
func bytesOf(text string) []byte { return unsafe.Slice(unsafe.StringData(text), len(text)) }
