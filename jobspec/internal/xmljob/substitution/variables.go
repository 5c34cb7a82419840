package substitution

import (
	"fmt"
	"os"
	"regexp"
	"strings"
)

// The prefixes of the variables that are not job parameters.
const (
	envPrefix       = "env."
	partitionPrefix = "partition."
	contextPrefix   = "context."
)

// variable returns one that must be set. Or(nil) makes it optional.
func variable(prefix, name string) (Text, error) {
	if name == "" || name != strings.TrimSpace(name) || strings.ContainsAny(name, "{}=") || strings.Contains(name, ":-") {
		return nil, fmt.Errorf("%.60q cannot be a name, which is not empty and has no braces, =, :- or outer spaces", name)
	}
	return Text{{name: prefix + name}}, nil
}

func parameter(name string) (Text, error) {
	for _, prefix := range []string{envPrefix, partitionPrefix, contextPrefix} {
		if strings.HasPrefix(name, prefix) {
			return nil, fmt.Errorf("a job parameter's name cannot start with %q; rename %.60q", prefix, name)
		}
	}
	return variable("", name)
}

// javaProperties holds the system properties that a JVM sets by itself.
var javaProperties = map[string]Text{
	"file.separator": Literal(string(os.PathSeparator)),
	"path.separator": Literal(string(os.PathListSeparator)),
	"line.separator": Literal("\n"),
	"file.encoding":  Literal("UTF-8"),
	"user.dir":       Literal("."),
	"user.home":      env("HOME").Or(env("USERPROFILE")),
	"user.name":      env("USER").Or(env("USERNAME")),
	"java.io.tmpdir": env("TMPDIR").Or(env("TEMP")).Or(Literal("/tmp")),
}

func env(name string) Text { return Text{{name: envPrefix + name}} }

var (
	wordStart = regexp.MustCompile(`([a-z0-9])([A-Z])`)
	separator = regexp.MustCompile(`[^\pL\pN]`)
)

// systemProperty reads the environment: db.url, or else DB_URL.
func systemProperty(name string) (Text, error) {
	if known, ok := javaProperties[name]; ok {
		return known, nil
	}
	exact, err := variable(envPrefix, name)
	snake := strings.ToUpper(separator.ReplaceAllString(wordStart.ReplaceAllString(name, "${1}_${2}"), "_"))
	if err != nil || snake == name {
		return exact, err
	}
	return exact.Or(env(snake)), nil
}
