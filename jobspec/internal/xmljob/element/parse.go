package element

import (
	"encoding/xml"
	"errors"
	"io"
	"regexp"
	"strings"
)

// Limits of a file as it is written.
const (
	MaxDepth = 64
	MaxNodes = 500_000
)

const schemaInstance = "http://www.w3.org/2001/XMLSchema-instance"

// Parse returns the root element of a file. It drops comments, processing
// instructions, namespace declarations and schema locations, and opens nothing
// that the file refers to. Every error is an [*Error].
func Parse(data []byte) (*Node, error) {
	text, err := decode(data)
	if err != nil {
		return nil, err
	}
	p := &parser{source: text, decoder: xml.NewDecoder(strings.NewReader(text)), line: 1}
	p.decoder.CharsetReader = func(_ string, decoded io.Reader) (io.Reader, error) { return decoded, nil }
	document := &Node{}
	if err := p.content(document, 0); err != nil {
		return nil, err
	}
	switch roots := document.Children; {
	case len(roots) == 0:
		return nil, errorf(1, "the file holds no XML element; expected <job> or <beans>")
	case len(roots) > 1:
		return nil, roots[1].Errorf("a second root element starts here; keep one job in each file")
	}
	return document.Children[0], nil
}

type parser struct {
	source  string
	decoder *xml.Decoder
	nodes   int
	// line is that of the byte at offset.
	offset, line int
}

// lineAt must be called with offsets that never decrease.
func (p *parser) lineAt(offset int) int {
	p.line += strings.Count(p.source[p.offset:offset], "\n")
	p.offset = offset
	return p.line
}

// content reads up to the end tag of parent, or at depth 0 to the end of the file.
func (p *parser) content(parent *Node, depth int) error {
	var text strings.Builder
	for {
		start := int(p.decoder.InputOffset())
		token, err := p.decoder.Token()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return syntaxError(p.lineAt(start), err)
		}
		switch token := token.(type) {
		case xml.StartElement:
			child, err := p.element(token, start, depth+1)
			if err != nil {
				return err
			}
			parent.Children = append(parent.Children, child)
		case xml.EndElement:
			parent.Text = text.String()
			return nil
		case xml.CharData:
			if depth == 0 && strings.TrimSpace(string(token)) != "" {
				rest := strings.TrimLeft(p.source[start:], " \t\n")
				return errorf(p.lineAt(len(p.source)-len(rest)), "this is not XML: there is text outside the root element")
			}
			text.Write(token)
		case xml.Directive:
			return errorf(p.lineAt(start), "a job file cannot have a DOCTYPE or declare entities; remove it, and write their text in place")
		}
	}
}

func syntaxError(line int, err error) error {
	syntax, ok := errors.AsType[*xml.SyntaxError](err)
	if !ok {
		return errorf(line, "this is not XML: %w", err)
	}
	hint := ""
	if strings.Contains(syntax.Msg, "entity") || strings.Contains(syntax.Msg, "unescaped <") {
		hint = "; write &amp; for & and &lt; for <"
	}
	return errorf(syntax.Line, "this is not XML: %s%s", syntax.Msg, hint)
}

// attribute finds, in a start tag that is well-formed, each = with its value.
var attribute = regexp.MustCompile(`=\s*("[^"]*"|'[^']*')`)

func (p *parser) element(tag xml.StartElement, start, depth int) (*Node, error) {
	n := &Node{Space: tag.Name.Space, Name: tag.Name.Local, Line: p.lineAt(start)}
	if p.nodes += 1 + len(tag.Attr); p.nodes > MaxNodes || depth > MaxDepth {
		return nil, n.Errorf("a job file may hold %d elements and attributes, nested %d deep", MaxNodes, MaxDepth)
	}
	written := p.source[start:p.decoder.InputOffset()]
	seen := map[xml.Name]bool{}
	for i, at := range attribute.FindAllStringSubmatchIndex(written, len(tag.Attr)) {
		name, line := tag.Attr[i].Name, p.lineAt(start+at[0])
		if seen[name] {
			return nil, errorf(line, "<%s> has the attribute %s twice", n.Name, name.Local)
		}
		seen[name] = true
		if name.Space != "xmlns" && name != (xml.Name{Local: "xmlns"}) && name != (xml.Name{Space: schemaInstance, Local: "schemaLocation"}) {
			n.Attrs = append(n.Attrs, &Node{Space: name.Space, Name: name.Local, Line: line, Text: normalize(tag.Attr[i].Value, written[at[2]:at[3]])})
		}
	}
	return n, p.content(n, depth)
}

var blanks = strings.NewReplacer("\n", " ", "\t", " ")

// normalize does what XML demands and encoding/xml leaves out: a line end or a
// tab in an attribute is a space, unless it is written as a reference.
func normalize(value, quoted string) string {
	if !strings.ContainsAny(quoted, "\n\t") {
		return value
	}
	var tag struct {
		Value string `xml:"v,attr"`
	}
	if err := xml.Unmarshal([]byte("<a v="+blanks.Replace(quoted)+"/>"), &tag); err != nil {
		return value
	}
	return tag.Value
}
