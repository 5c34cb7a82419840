// Package reference words the descriptions of artifacts, for a terminal and for the manual.
package reference

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/millrace/millrace/plugins"
	"github.com/millrace/millrace/plugins/property"
)

// entry is a property, or a key within one.
type entry struct{ name, typeName, preset, doc string }

// entriesOf lists properties, each followed by its own keys. quote marks a value.
func entriesOf(properties []property.Description, prefix string, quote func(string) string) (all []entry) {
	for _, p := range properties {
		e := entry{name: prefix + p.Name, typeName: cmp.Or(p.Type, "any"), doc: p.Doc}
		if p.Role != "" {
			e.typeName = strings.TrimSuffix(p.Type, "object") + p.Role
		}
		if p.Required {
			e.preset = "required"
		} else if p.Default != "" {
			e.preset = quote(p.Default)
		}
		// A sentence that names each value needs no list after it.
		values, named := make([]string, len(p.Enum)), true
		for i, value := range p.Enum {
			values[i], named = quote(value), named && strings.Contains(p.Doc, " "+value)
		}
		if !named {
			e.doc = strings.TrimSpace(e.doc + " One of " + strings.Join(values, ", ") + ".")
		}
		inner := e.name + "."
		if strings.Contains(p.Type, "map of") {
			inner += "NAME."
		}
		all = append(append(all, e), entriesOf(p.Fields, inner, quote)...)
	}
	return all
}

func classesOf(a plugins.Info, quote func(string) string) string {
	names := make([]string, len(a.Classes))
	for i, class := range a.Classes {
		if names[i] = quote(class.Name()); len(class) > 1 {
			names[i] += " (below " + quote(class[1]) + ")"
		}
	}
	if len(names) == 0 {
		return ""
	}
	return "\nError classes: " + strings.Join(names, ", ") + ".\n"
}

// Text describes an artifact for a terminal.
func Text(a plugins.Info) string {
	var out strings.Builder
	plain := func(text string) string { return text }
	fmt.Fprintf(&out, "%s %s\n%s", a.Role, a.Name, wrap(a.Doc, "  "))
	for _, e := range entriesOf(a.Properties, "", plain) {
		if e.preset != "" && e.preset != "required" {
			e.preset = fmt.Sprintf("default %q", e.preset)
		}
		fmt.Fprintf(&out, "\n  %s (%s)\n%s", e.name, strings.TrimSuffix(e.typeName+", "+e.preset, ", "), wrap(e.doc, "      "))
	}
	return out.String() + classesOf(a, plain)
}

// wrap breaks text into indented lines.
func wrap(text, indent string) string {
	const width = 80
	var out strings.Builder
	for words := strings.Fields(text); len(words) > 0; {
		line := indent + words[0]
		for words = words[1:]; len(words) > 0 && len(line)+len(words[0]) < width; words = words[1:] {
			line += " " + words[0]
		}
		out.WriteString(line + "\n")
	}
	return out.String()
}

// Markdown describes artifacts that are sorted by role: an index, then a section for each.
func Markdown(artifacts []plugins.Info) string {
	var index, sections strings.Builder
	code := func(text string) string { return "`" + strings.ReplaceAll(text, "|", `\|`) + "`" }
	prose := strings.NewReplacer("|", `\|`, "<", `\<`, "*", `\*`, "$", `\$`).Replace
	index.WriteString("| Role | Names |\n|---|---|")
	for i, a := range artifacts {
		separator := ", "
		if i == 0 || artifacts[i-1].Role != a.Role {
			separator = fmt.Sprintf("\n| %s | ", a.Role)
		}
		fmt.Fprintf(&index, "%s[%s](#%s-%s)", separator, code(a.Name), a.Role, a.Name)
		if i == len(artifacts)-1 || artifacts[i+1].Role != a.Role {
			index.WriteString(" |")
		}
		fmt.Fprintf(&sections, "\n## %s %s\n\n%s\n", strings.ToUpper(string(a.Role[:1]))+string(a.Role[1:]), code(a.Name), prose(a.Doc))
		if len(a.Properties) > 0 {
			sections.WriteString("\n| Property | Type | Default | Meaning |\n|---|---|---|---|\n")
		}
		for _, e := range entriesOf(a.Properties, "", func(text string) string { return "`" + text + "`" }) {
			fmt.Fprintf(&sections, "| %s | %s | %s | %s |\n", code(e.name), e.typeName, strings.ReplaceAll(e.preset, "|", `\|`), prose(e.doc))
		}
		sections.WriteString(classesOf(a, code))
	}
	return index.String() + "\n" + sections.String()
}
