package expression

import (
	"errors"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/millrace/millrace/core/decimal"
	"github.com/millrace/millrace/core/record"
)

func textTerm(e eval[string]) term { return termOf(record.KindText, e) }

// position is an argument that counts characters or parts.
func (c *compiler) position(t term, what string) eval[int] {
	return c.whole(t, what, -math.MaxInt32, math.MaxInt32)
}

func (c *compiler) textFunctions() []function {
	binary := func(usage string, fn func(text, other string) string) function {
		return total(usage, func(args []term) term {
			if len(args) == 1 {
				return textTerm(pure(args[0].text(), strings.TrimSpace))
			}
			return textTerm(apply2(args[0].text(), orEmpty(args[1].text()), func(_ *frame, s, other string) (string, bool) { return fn(s, other), true }))
		})
	}
	return []function{
		total("upper(text)", func(args []term) term { return recased(args[0].text(), 'a', strings.ToUpper) }),
		total("lower(text)", func(args []term) term { return recased(args[0].text(), 'A', strings.ToLower) }),
		binary("trim(text, characters?)", strings.Trim),
		binary("trimLeft(text, characters)", strings.TrimLeft),
		binary("trimRight(text, characters)", strings.TrimRight),
		binary("trimPrefix(text, prefix)", strings.TrimPrefix),
		binary("trimSuffix(text, suffix)", strings.TrimSuffix),
		total("len(text)", func(args []term) term {
			return termOf(record.KindInt, pure(orEmpty(args[0].text()), func(s string) decimal.Decimal { return number(utf8.RuneCountInString(s)) }))
		}),
		total("indexOf(text, part)", func(args []term) term {
			return termOf(record.KindInt, apply2(orEmpty(args[0].text()), orEmpty(args[1].text()), indexOf))
		}),
		total("substring(text, start, length?)", func(args []term) term {
			length := constant(math.MaxInt32)
			if len(args) > 2 {
				length = c.whole(args[2], "the length", 0, math.MaxInt32)
			}
			return textTerm(apply3(args[0].text(), c.position(args[1], "the start"), length, substring))
		}),
		total("splitPart(text, separator, index)", func(args []term) term {
			return textTerm(apply3(args[0].text(), orEmpty(args[1].text()), c.position(args[2], "the index"), splitPart))
		}),
		total("replace(text, old, new)", func(args []term) term {
			return textTerm(apply3(args[0].text(), orEmpty(args[1].text()), orEmpty(args[2].text()), replace))
		}),
		total("repeat(text, count)", func(args []term) term {
			return textTerm(apply2(args[0].text(), c.whole(args[1], "the count", 0, maxWidth), repeat))
		}),
		total("padLeft(text, width, character?)", func(args []term) term { return c.padded(args, true) }),
		total("padRight(text, width, character?)", func(args []term) term { return c.padded(args, false) }),
		define("extract(text, pattern)", c.extract),
		total("nilIfEmpty(text)", func(args []term) term {
			return textTerm(apply(args[0].text(), func(_ *frame, s string) (string, bool) { return s, s != "" }))
		}),
	}
}

// recased flips the 26 ASCII letters from first on, and leaves any text that is
// not ASCII to general.
//
//go:noinline
func recased(text eval[string], first byte, general func(string) string) term {
	return textTerm(func(f *frame) (string, bool) {
		s, ok := text(f)
		if !ok {
			return "", false
		}
		b := f.buffer(len(s))[:len(s)]
		var all byte
		for i := range b {
			all |= s[i]
			b[i] = s[i] ^ byte(rank(s[i]-first < 26))<<5
		}
		if all >= utf8.RuneSelf {
			return general(s), true
		}
		return f.text(b)
	})
}

func indexOf(_ *frame, s, part string) (decimal.Decimal, bool) {
	before, _, found := strings.Cut(s, part)
	if !found {
		return number(-1), true
	}
	return number(utf8.RuneCountInString(before)), true
}

func substring(_ *frame, s string, start, length int) (string, bool) {
	if start < 0 {
		start = max(start+utf8.RuneCountInString(s), 0)
	}
	s = s[offset(s, start):]
	return s[:offset(s, length)], true
}

// offset returns where character n of s starts, or the end of s.
func offset(s string, n int) int {
	if n < len(s) {
		for at := range s {
			if n--; n < 0 {
				return at
			}
		}
	}
	return len(s)
}

var errSeparator = errors.New("the separator is empty")

func splitPart(f *frame, s, separator string, index int) (string, bool) {
	if separator == "" {
		return "", f.fail(errSeparator)
	}
	if index < 0 {
		index += strings.Count(s, separator) + 1
	}
	for more := index >= 0; more; index-- {
		var part string
		if part, s, more = strings.Cut(s, separator); index == 0 {
			return part, true
		}
	}
	return "", false
}

func replace(f *frame, s, old, with string) (string, bool) {
	count := strings.Count(s, old)
	if old == "" || count == 0 {
		return s, true
	}
	size := len(s) + count*(len(with)-len(old))
	if !f.fits(size) {
		return "", false
	}
	b := f.buffer(size)
	for range count {
		var before string
		before, s, _ = strings.Cut(s, old)
		b = append(append(b, before...), with...)
	}
	return f.text(append(b, s...))
}

func repeat(f *frame, s string, count int) (string, bool) {
	if !f.fits(len(s) * count) {
		return "", false
	}
	return f.text(appendRepeated(f.buffer(len(s)*count), s, count))
}

func appendRepeated(b []byte, s string, count int) []byte {
	for range count {
		b = append(b, s...)
	}
	return b
}

var errPadding = errors.New("the padding must be one character")

func (c *compiler) padded(args []term, left bool) term {
	character := constant(" ")
	if len(args) > 2 {
		character = orEmpty(args[2].text())
	}
	return textTerm(apply3(args[0].text(), c.whole(args[1], "the width", 0, maxWidth), character,
		func(f *frame, s string, width int, pad string) (string, bool) {
			if utf8.RuneCountInString(pad) != 1 {
				return "", f.fail(errPadding)
			}
			missing := max(width-utf8.RuneCountInString(s), 0)
			b := f.buffer(len(s) + missing*len(pad))
			if left {
				return f.text(append(appendRepeated(b, pad, missing), s...))
			}
			return f.text(appendRepeated(append(b, s...), pad, missing))
		}))
}

// extract gives the pattern's first group or, if it has none, the whole match.
func (c *compiler) extract(args []term) (term, error) {
	pattern, err := c.regexp(args[1])
	if err != nil {
		return term{}, err
	}
	group := 2 * min(pattern.NumSubexp(), 1)
	return textTerm(apply(args[0].text(), func(_ *frame, s string) (string, bool) {
		at := pattern.FindStringSubmatchIndex(s)
		if at == nil || at[group] < 0 {
			return "", false
		}
		return s[at[group]:at[group+1]], true
	})), nil
}
