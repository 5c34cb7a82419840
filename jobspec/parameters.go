package jobspec

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/millrace/millrace/internal/suggest"
	"github.com/millrace/millrace/plugins/property"
)

// The prefixes of the variables that are not job parameters.
const (
	envPrefix       = "env."
	partitionPrefix = "partition."
)

// Masked stands for a secret in what is stored and shown.
const Masked = "*****"

// password finds one in a URL, before the host or among the options.
var password = regexp.MustCompile(`(://[^/:@\s]*:)[^\s/]+(@)|([?&](?:ssl)?password=)[^&\s]+`)

// Mask hides the passwords of the URLs in text.
func Mask(text string) string { return password.ReplaceAllString(text, "${1}${3}"+Masked+"${2}") }

func isParameter(variable string) bool {
	return !strings.HasPrefix(variable, envPrefix) && !strings.HasPrefix(variable, partitionPrefix)
}

// variablesOf returns the names between ${ and } in v.
func variablesOf(v property.Value) (names []string, err error) {
	_, err = v.Expand(func(name string) (string, error) {
		names = append(names, name)
		return "", nil
	})
	return names, err
}

func usesPartition(values ...property.Value) bool {
	return slices.ContainsFunc(values, func(v property.Value) bool {
		names, _ := variablesOf(v) // the definition has been checked
		return slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, partitionPrefix) })
	})
}

func (d *Definition) parameter(name string) (Parameter, bool) {
	at := slices.IndexFunc(d.Parameters, func(p property.Pair[Parameter]) bool { return p.Key == name })
	if at < 0 {
		return Parameter{}, false
	}
	return d.Parameters[at].Value, true
}

func (d *Definition) unknownParameter(name string) error {
	var names []string
	for _, p := range d.Parameters {
		names = append(names, p.Key)
	}
	return fmt.Errorf("unknown parameter %q; %s", name, suggest.Hint(name, names))
}

// declareParameters checks each variable of the steps. A job that declares no
// parameters gets those that it uses.
func (d *Definition) declareParameters() error {
	for _, p := range d.Parameters {
		var err error
		switch {
		case !isParameter(p.Key) || strings.ContainsAny(p.Key, "={} "):
			err = errors.New("a parameter's name cannot start with env. or partition., nor hold a space, = or braces")
		case strings.Contains(p.Value.Default, "${"):
			err = errors.New("a default is plain text; use the variable in the step itself")
		}
		if err != nil {
			return d.mistake(property.At(err, "parameters", p.Key))
		}
	}
	implied := d.root.Get("parameters").Shape == property.Unset
	for i, step := range d.steps {
		for _, e := range step.Entries {
			_, err := e.Value.Expand(func(name string) (string, error) {
				_, declared := d.parameter(name)
				switch inLane := slices.Contains(artifactKeys, e.Key) && e.Key != "partition"; {
				case strings.HasPrefix(name, partitionPrefix) && (!inLane || d.Steps[i].Partition == nil):
					return "", fmt.Errorf("${%s} has a value only in the reader, processor and writer of a step with `partition`", name)
				case !isParameter(name) || declared:
				case implied:
					d.Parameters = append(d.Parameters, property.Pair[Parameter]{Key: name, Value: Parameter{Required: true}})
				default:
					return "", d.unknownParameter(name)
				}
				return "", nil
			})
			if err != nil {
				return d.stepMistake(i, property.At(err, e.Key))
			}
		}
	}
	return nil
}

// arguments is the value of each of a job's parameters.
type arguments struct {
	values map[string]string
	// public is values with the secrets masked.
	public   map[string]string
	identity string
}

// maxParameterBytes bounds one value, which is stored and sent with each chunk.
const maxParameterBytes = 64 << 10

func (d *Definition) arguments(given map[string]string) (arguments, error) {
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if _, declared := d.parameter(name); !declared {
			return arguments{}, d.mistake(property.At(d.unknownParameter(name), "parameters"))
		}
	}
	a := arguments{values: map[string]string{}, public: map[string]string{}}
	identifying := map[string]string{}
	for _, p := range d.Parameters {
		value, isGiven := given[p.Key]
		if !isGiven {
			value = p.Value.Default
		}
		var err error
		switch {
		case p.Value.Required && value == "":
			err = fmt.Errorf("this parameter is required; add %s=VALUE to the command", p.Key)
		case len(value) > maxParameterBytes || !utf8.ValidString(value):
			err = fmt.Errorf("a value must be UTF-8 text of up to %d KiB", maxParameterBytes>>10)
		case strings.Contains(value, Masked) && (p.Value.Secret || Mask(value) == value && password.MatchString(value)):
			err = fmt.Errorf("this holds a secret, which was not stored; add %s=VALUE to the command", p.Key)
		}
		if err != nil {
			return a, d.mistake(property.At(err, "parameters", p.Key))
		}
		if a.values[p.Key], a.public[p.Key] = value, Mask(value); p.Value.Secret && value != "" {
			a.public[p.Key] = Masked
		}
		// An empty value is as none, so that declaring a parameter keeps identities.
		if !p.Value.Secret && value != "" && (p.Value.Identifying == nil || *p.Value.Identifying) {
			identifying[p.Key] = a.public[p.Key]
		}
	}
	a.identity = digest(identifying)
	return a, nil
}

// digest is stored, so the JSON form of what it is given must never change.
func digest[T any](value T) string {
	data, _ := json.Marshal(value) // texts, and maps and lists of them
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:16])
}
