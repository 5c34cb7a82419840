package xml

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/millrace/millrace/plugins/internal/nested"
)

func checkName(name string) error {
	if !isName(name) || name == "xmlns" {
		return fmt.Errorf("%.100q cannot be a name in XML, which has letters, digits, _, - and . only, and starts with a letter or _", name)
	}
	return nil
}

// escapes holds what must be written for a byte, so that it is read back as it was.
var escapes = [...][256]string{
	inElement:   {'&': "&amp;", '<': "&lt;", '>': "&gt;", '\r': "&#13;"},
	inAttribute: {'&': "&amp;", '<': "&lt;", '>': "&gt;", '\r': "&#13;", '\n': "&#10;", '\t': "&#9;", '"': "&quot;"},
}

func appendEscaped(dst []byte, text string, where setting) ([]byte, error) {
	table, done, unusual := &escapes[where], 0, false
	for at := range len(text) {
		c := text[at]
		if unusual = unusual || c-' ' >= 0x80-' '; table[c] != "" {
			dst, done = append(append(dst, text[done:at]...), table[c]...), at+1
		}
	}
	if unusual {
		if _, err := checkCharacters(nested.Bytes(text)); errors.Is(err, errEncoding) {
			return nil, errors.New("has bytes that are not UTF-8")
		} else if err != nil {
			return nil, err
		}
	}
	return append(dst, text[done:]...), nil
}

func appendAttribute(dst []byte, name, value string) ([]byte, error) {
	dst, err := appendEscaped(append(append(append(dst, ' '), name...), `="`...), value, inAttribute)
	return append(dst, '"'), err
}

func appendElement(dst []byte, name, text string) ([]byte, error) {
	dst, err := appendEscaped(append(append(append(dst, '<'), name...), '>'), text, inElement)
	return appendEndTag(dst, name), err
}

func appendEndTag(dst []byte, name string) []byte {
	return append(append(append(dst, "</"...), name...), '>')
}

// appendJSON appends a JSON value as elements of that name, the reverse of how the
// reader makes JSON of them.
func appendJSON(dst []byte, name, value string) ([]byte, error) {
	source, _ := sources.Get().(*source)
	defer sources.Put(source)
	source.text = *bytes.NewBuffer(nested.Bytes(value))
	source.Reset(&source.text)
	return appendTree(dst, name, &source.Decoder, false)
}

// source reads a JSON value in place.
type source struct {
	jsontext.Decoder
	text bytes.Buffer
}

var sources = sync.Pool{New: func() any { return new(source) }}

func appendTree(dst []byte, name string, d *jsontext.Decoder, inList bool) ([]byte, error) {
	token, err := d.ReadToken()
	switch kind := token.Kind(); {
	case err != nil:
		return nil, err
	case d.StackDepth() >= maxDepth-1:
		return nil, errDeep
	case kind == 'n' && inList:
		return append(append(append(dst, '<'), name...), xsiNamespace+xsiNil...), nil
	case kind == 'n':
		return dst, nil
	case kind == '[' && inList:
		return nil, errors.New("XML cannot hold an array in an array")
	case kind == '[':
		for err == nil && d.PeekKind() != ']' {
			dst, err = appendTree(dst, name, d, true)
		}
	case kind == '{':
		dst, err = appendObject(dst, name, d)
	default:
		return appendElement(dst, name, token.String())
	}
	if err == nil {
		_, err = d.ReadToken()
	}
	return dst, err
}

// appendObject appends the members of an object as one element.
func appendObject(dst []byte, name string, d *jsontext.Decoder) ([]byte, error) {
	dst = append(append(append(dst, '<'), name...), '>')
	tagEnd := len(dst) - 1
	var attributes []byte
	for d.PeekKind() != '}' {
		token, err := d.ReadToken()
		if err != nil {
			return nil, err
		}
		key, isAttribute := strings.CutPrefix(token.String(), "@")
		switch err = checkName(key); {
		case key == textKey && !isAttribute:
			dst, err = appendScalar(dst, d, func(text string) ([]byte, error) { return appendEscaped(dst, text, inElement) })
		case err != nil:
		case isAttribute:
			attributes, err = appendScalar(attributes, d, func(text string) ([]byte, error) { return appendAttribute(attributes, key, text) })
		default:
			dst, err = appendTree(dst, key, d, false)
		}
		if err != nil {
			return nil, err
		}
	}
	return appendEndTag(slices.Insert(dst, tagEnd, attributes...), name), nil
}

// appendScalar returns what add makes of the next value, or dst if that is null.
func appendScalar(dst []byte, d *jsontext.Decoder, add func(string) ([]byte, error)) ([]byte, error) {
	switch token, err := d.ReadToken(); {
	case err != nil || token.Kind() == 'n':
		return dst, err
	case token.Kind() == '{' || token.Kind() == '[':
		return nil, errors.New("XML cannot hold an object or an array as an attribute or as " + textKey)
	default:
		return add(token.String())
	}
}
