package jobspec

import (
	"context"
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

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/job"
	"github.com/millrace/millrace/internal/suggest"
	"github.com/millrace/millrace/plugins"
	"github.com/millrace/millrace/plugins/property"
)

// The prefixes of the variables that are not job parameters.
const (
	envPrefix       = "env."
	partitionPrefix = "partition."
	contextPrefix   = "context."
)

// Masked stands for a secret in what is stored and shown.
const Masked = "*****"

// password finds one in a URL, before the host or among the options.
var password = regexp.MustCompile(`(://[^/:@\s]*:)[^\s/]+(@)|([?&](?:ssl)?password=)[^&\s]+`)

// Mask hides the passwords of the URLs in text.
func Mask(text string) string { return password.ReplaceAllString(text, "${1}${3}"+Masked+"${2}") }

func isParameter(variable string) bool {
	return !strings.HasPrefix(variable, envPrefix) && !strings.HasPrefix(variable, partitionPrefix) && !strings.HasPrefix(variable, contextPrefix)
}

// variablesOf returns the names between ${ and } in v.
func variablesOf(v property.Value) (names []string, err error) {
	_, err = v.Expand(func(name string) (string, error) {
		names = append(names, name)
		return "", nil
	})
	return names, err
}

// uses reports whether the artifacts' properties hold a variable with the prefix.
func uses(prefix string, refs ...plugins.Ref) bool { return len(keysUnder(prefix, refs...)) > 0 }

// keysUnder returns what follows the prefix in each such variable.
func keysUnder(prefix string, refs ...plugins.Ref) (keys []string) {
	for _, ref := range refs {
		names, _ := variablesOf(ref.Properties) // the definition has been checked
		for _, name := range names {
			if key, ok := strings.CutPrefix(name, prefix); ok {
				keys = append(keys, key)
			}
		}
	}
	return keys
}

func (d *Definition) declares(name string) bool {
	return slices.ContainsFunc(d.Parameters, func(p property.Pair[Parameter]) bool { return p.Key == name })
}

func (d *Definition) unknownParameter(name string) error {
	var names []string
	for _, p := range d.Parameters {
		names = append(names, p.Key)
	}
	return fmt.Errorf("unknown parameter %q; %s", name, suggest.Hint(name, names))
}

// declareParameters checks the name of each parameter that the job uses. A job
// that declares none gets those.
func (d *Definition) declareParameters() error {
	for _, p := range d.Parameters {
		var err error
		switch {
		case !isParameter(p.Key) || strings.ContainsAny(p.Key, "={} "):
			err = errors.New("a parameter's name cannot start with env., partition. or context., nor hold a space, = or braces")
		case strings.Contains(p.Value.Default, "${"):
			err = errors.New("a default is plain text; use the variable in the step itself")
		}
		if err != nil {
			return d.mistake(property.At(err, "parameters", p.Key))
		}
	}
	d.implied = d.root.Get("parameters").Shape == property.Unset
	return d.eachVariable(func(name string, _ place) (string, error) {
		if d.declares(name) || !isParameter(name) {
			return "", nil
		}
		if !d.implied {
			return "", d.unknownParameter(name)
		}
		d.Parameters = append(d.Parameters, property.Pair[Parameter]{Key: name})
		return "", nil
	})
}

// place is where a variable stands.
type place struct {
	// inArtifact means among an artifact's properties, and inPartition that this
	// artifact is made only in partitions, as a listener is not.
	inArtifact, inPartition bool
}

// eachVariable expands the whole job with resolve, for the errors alone.
func (d *Definition) eachVariable(resolve func(name string, at place) (string, error)) error {
	visit := func(v property.Value, partitioned bool) error {
		for _, e := range v.Entries {
			at := place{slices.Contains(artifactKeys, e.Key) || e.Key == "listeners" || e.Key == "partition", partitioned && slices.Contains(artifactKeys, e.Key)}
			if slices.Contains([]string{"steps", "flows", "parameters", "description"}, e.Key) {
				continue
			}
			own, collector := e.Value, property.Value{}
			if e.Key == "partition" {
				collector, own = own.Divide("collector")
			}
			_, err := own.Expand(func(name string) (string, error) { return resolve(name, at) })
			if err == nil {
				_, err = collector.Expand(func(name string) (string, error) { return resolve(name, place{true, true}) })
			}
			if err != nil {
				return property.At(err, e.Key)
			}
		}
		return nil
	}
	if err := visit(d.root, false); err != nil {
		return d.mistake(err)
	}
	for n := range d.nodes.all() {
		if err := visit(n.value, n.step.Partition != nil); err != nil {
			return d.mistakeIn(n, err)
		}
	}
	return nil
}

// checkVariables finds the variables that will have no value, and no fallback.
func (d *Definition) checkVariables(args arguments) error {
	return d.eachVariable(func(name string, at place) (string, error) {
		switch {
		case isParameter(name):
			return resolve(context.Background(), artifact.Scope{Parameters: args.values}, name)
		case strings.HasPrefix(name, partitionPrefix) && (!at.inArtifact || !at.inPartition):
			return "", fmt.Errorf("${%s} is %w here, but only in the reader, processor, writer, batchlet or collector of a step with `partition`", name, property.ErrUnset)
		case strings.HasPrefix(name, contextPrefix) && !at.inArtifact:
			return "", fmt.Errorf("${%s} has a value only among an artifact's properties", name)
		}
		return name, nil // its value comes later, and may spare its fallback
	})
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

// accept returns the job's parameters, or refuses one that is given in vain. An
// XML job takes any, since that is how its instances are told apart, unless it
// looks like a slip for one that is missing.
func (d *Definition) accept(given map[string]string) (property.Map[Parameter], error) {
	parameters := slices.Clone(d.Parameters)
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if d.declares(name) {
			continue
		}
		slip := slices.ContainsFunc(d.Parameters, func(p property.Pair[Parameter]) bool {
			_, isGiven := given[p.Key]
			return !isGiven && suggest.Slip(name, p.Key)
		})
		if slip || !d.implied || d.rules() == job.Millrace {
			return nil, d.unknownParameter(name)
		}
		parameters = append(parameters, property.Pair[Parameter]{Key: name})
	}
	return parameters, nil
}

func (d *Definition) arguments(given map[string]string) (arguments, error) {
	parameters, err := d.accept(given)
	if err != nil {
		return arguments{}, d.mistake(property.At(err, "parameters"))
	}
	a := arguments{values: map[string]string{}, public: map[string]string{}}
	identifying := map[string]string{}
	for _, p := range parameters {
		value, isGiven := given[p.Key]
		if !isGiven && d.implied {
			continue
		} else if !isGiven {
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
