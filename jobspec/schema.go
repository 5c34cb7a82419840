package jobspec

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/millrace/millrace/plugins"
	"github.com/millrace/millrace/plugins/property"
)

// roles lists them in the order in which people look for them.
var roles = []plugins.Role{
	plugins.RoleReader, plugins.RoleProcessor, plugins.RoleWriter, plugins.RolePartitioner, plugins.RoleBatchlet, plugins.RoleDecider,
	plugins.RoleListener, plugins.RoleCheckpointAlgorithm, plugins.RoleCollector, plugins.RoleAnalyzer, plugins.RoleReducer,
}

// Artifacts describes all that a job can name, by role and name. If a plugin is
// broken, the others come with the error.
func Artifacts(ctx context.Context, registry plugins.Registry) ([]plugins.Info, error) {
	all, err := registry.All(ctx)
	infos := []plugins.Info{{
		Role: plugins.RolePartitioner, Name: autoPartitioner,
		Doc: "Asks the reader to split itself: files by name, one big file at record boundaries, a query by key range.",
	}}
	for _, a := range all {
		if chosen, err := registry.Find(ctx, a.Role, a.Name); err == nil {
			infos = append(infos, chosen.Info)
		}
	}
	order := func(a, b plugins.Info) int {
		return cmp.Or(slices.Index(roles, a.Role)-slices.Index(roles, b.Role), strings.Compare(a.Name, b.Name))
	}
	slices.SortStableFunc(infos, order)
	return slices.CompactFunc(infos, func(a, b plugins.Info) bool { return order(a, b) == 0 }), err
}

// Schema returns the JSON Schema of job files in YAML that name these artifacts.
// If open, they may name others too, with any properties.
func Schema(artifacts []plugins.Info, open bool) ([]byte, error) {
	root := objectOf(jobKeys[Job]())
	root.Dialect, root.Title = "http://json-schema.org/draft-07/schema#", "Millrace job"
	step := objectOf(jobKeys[Step]())
	step.AnyOf = []*rule{{Required: []string{"reader", "writer"}}, {Required: []string{"batchlet"}}}
	root.Definitions = map[string]*rule{
		itemRole: {AnyOf: []*rule{refTo(kindStep), refTo(kindFlow), refTo(kindSplit), refTo(kindDecision)}},
		kindStep: step, kindFlow: objectOf(jobKeys[Flow]()), kindSplit: objectOf(jobKeys[Split]()), kindDecision: objectOf(jobKeys[Decision]()),
	}
	for _, role := range roles {
		root.Definitions[string(role)] = roleRule(role, artifacts, open)
	}
	text, err := json.MarshalIndent(root, "", "  ")
	text = listOfWords.ReplaceAllFunc(text, func(list []byte) []byte { return bytes.Join(bytes.Fields(list), []byte(" ")) })
	return append(text, '\n'), err
}

// listOfWords finds an array that need not have a line for each element.
var listOfWords = regexp.MustCompile(`\[\n( +"[\w-]+",?\n)+ +\]`)

// rule is a JSON Schema in draft 7, which editors know best.
type rule struct {
	Dialect     string   `json:"$schema,omitempty"`
	Ref         string   `json:"$ref,omitempty"`
	Title       string   `json:"title,omitempty"`
	Description string   `json:"description,omitempty"`
	Type        []string `json:"type,omitempty"`
	Pattern     string   `json:"pattern,omitempty"`
	Enum        []string `json:"enum,omitempty"`
	Const       *int     `json:"const,omitempty"`

	Required   []string         `json:"required,omitempty"`
	Properties map[string]*rule `json:"properties,omitempty"`
	// Additional is a rule, or false.
	Additional any   `json:"additionalProperties,omitempty"`
	Items      *rule `json:"items,omitempty"`
	MinItems   int   `json:"minItems,omitempty"`

	AnyOf []*rule `json:"anyOf,omitempty"`
	AllOf []*rule `json:"allOf,omitempty"`
	If    *rule   `json:"if,omitempty"`
	Then  *rule   `json:"then,omitempty"`

	Definitions map[string]*rule `json:"definitions,omitempty"`
}

const (
	// itemRole stands in a description for a list of [Items].
	itemRole = "item"
	// variablePattern matches text whose value is known only when the job runs.
	variablePattern = `\$\{`
)

func refTo(definition string) *rule { return &rule{Ref: "#/definitions/" + definition} }

// jobKeys describes a part of a job, with the role of each key that names artifacts.
func jobKeys[T any]() []property.Description {
	keys := property.Describe[T]()
	for i := range keys {
		switch key := &keys[i]; {
		case key.Name == "steps":
			key.Role = itemRole
		case key.Name == "flows":
			key.Role, key.Type = kindFlow, "list of object"
		case key.Name == "listeners":
			key.Role = string(plugins.RoleListener)
		case key.Name == "partition":
			key.Role = string(plugins.RolePartitioner)
		case key.Name == string(plugins.RoleProcessor):
			key.Role, key.Type = key.Name, "list of object"
		case slices.Contains(artifactKeys, key.Name):
			key.Role = key.Name
		}
	}
	return keys
}

// roleRule takes {ref: NAME} with the properties of that artifact.
func roleRule(role plugins.Role, artifacts []plugins.Info, open bool) *rule {
	shared := []property.Description{{Name: plugins.RefKey, Required: true}}
	if role == plugins.RolePartitioner {
		shared = append(shared, jobKeys[partitionSettings]()...)
	}
	r := objectOf(shared)
	name := &rule{Type: []string{"string"}}
	if !open {
		name.Pattern = variablePattern
	}
	names := []*rule{name}
	for _, a := range artifacts {
		if a.Role != role {
			continue
		}
		own := objectOf(a.Properties)
		for _, key := range shared {
			own.Properties[key.Name] = &rule{}
		}
		names = append(names, &rule{Enum: []string{a.Name}, Description: a.Doc})
		named := &rule{Required: []string{plugins.RefKey}, Properties: map[string]*rule{plugins.RefKey: {Enum: []string{a.Name}}}}
		r.AllOf = append(r.AllOf, &rule{If: named, Then: own})
	}
	r.Properties[plugins.RefKey], r.Additional = &rule{Description: "The name of a " + string(role) + ".", AnyOf: names}, nil
	return r
}

func objectOf(keys []property.Description) *rule {
	r := &rule{Type: []string{"object", "null"}, Properties: map[string]*rule{}, Additional: false}
	for _, key := range keys {
		value := valueOf(key, key.Type)
		if value.Description = key.Doc; key.Default != "" {
			value.Description = strings.TrimSpace(key.Doc + " Default: " + key.Default)
		}
		if r.Properties[key.Name] = value; key.Required {
			r.Required = append(r.Required, key.Name)
		}
	}
	return r
}

// valueOf takes what package property decodes. There a scalar is text, whatever
// YAML takes it for, and a key without a value is left out.
func valueOf(key property.Description, typeName string) *rule {
	if inner, ok := strings.CutPrefix(typeName, "list of "); ok {
		one := valueOf(key, inner)
		return &rule{AnyOf: []*rule{one, {Type: []string{"array"}, Items: one}}}
	}
	if inner, ok := strings.CutPrefix(typeName, "map of "); ok {
		return &rule{Type: []string{"object", "null"}, Additional: valueOf(key, inner)}
	}
	spelt := func(pattern string, types ...string) *rule {
		return &rule{Type: append(types, "string", "null"), Pattern: "^(" + pattern + ")$|" + variablePattern}
	}
	switch {
	case key.Role == itemRole:
		return &rule{Type: []string{"array"}, MinItems: 1, Items: refTo(itemRole)}
	case key.Role == kindFlow || slices.Contains(roles, plugins.Role(key.Role)):
		return refTo(key.Role)
	case key.Fields != nil:
		return objectOf(key.Fields)
	case key.Enum != nil:
		return &rule{AnyOf: []*rule{{Enum: key.Enum}, {Type: []string{"string", "null"}, Pattern: variablePattern}}}
	}
	switch typeName {
	case "text", "path", "code":
		return &rule{Type: []string{"string", "number", "boolean", "null"}}
	case "integer":
		return spelt(`[-+]?[0-9]+`, "integer")
	case "number":
		return spelt(`[-+]?[0-9.]+([eE][-+]?[0-9]+)?`, "number")
	case "boolean":
		return spelt(`true|True|TRUE|false|False|FALSE|yes|Yes|YES|no|No|NO|[TtFfYyNn01]`, "boolean")
	case "duration":
		return &rule{AnyOf: []*rule{spelt(`0|([0-9.]+(ns|us|µs|ms|s|m|h))+`), {Const: new(0)}}}
	}
	return &rule{}
}
