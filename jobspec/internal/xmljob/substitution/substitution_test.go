package substitution_test

import (
	"strings"
	"testing"

	"github.com/millrace/millrace/jobspec/internal/xmljob/substitution"
	"github.com/millrace/millrace/plugins/property"
)

// scope is a partitioned step with the properties dir and both.
type scope struct{}

func (scope) Partitioned() bool { return true }

func (s scope) Property(name string) substitution.Text {
	sources := map[string]string{"dir": "in$", "both": "#{jobParameters['no']}#{jobParameters['none']}"}
	text, _ := substitution.JSR352(sources[name], s)
	return text
}

type dialect func(string) (substitution.Text, error)

func jsr(source string) (substitution.Text, error) { return substitution.JSR352(source, scope{}) }

func spring(source string) (substitution.Text, error) {
	return substitution.Spring(source, substitution.MissingIsError)
}

func render(translate dialect, source string) (string, error) {
	text, err := translate(source)
	if err != nil {
		return "", err
	}
	return text.Render()
}

func evaluate(translate dialect, source string) (string, error) {
	rendered, err := render(translate, source)
	if err != nil {
		return "", err
	}
	values := map[string]string{"a": "A", "blank": "", "partition.k": "K", "context.c": "C", "env.DB_URL": "db", "env.x.y": "exact", "env.X_Y": "snake"}
	value, err := property.Text(rendered).Expand(func(name string) (string, error) {
		if value, ok := values[name]; ok {
			return value, nil
		}
		return "", property.ErrUnset
	})
	return value.Text, err
}

func TestValues(t *testing.T) {
	for _, c := range []struct {
		translate    dialect
		source, want string
	}{
		{jsr, "x#{jobParameters['a']}#{ jobParameters[ 'no' ] }y", "xAy"},
		{jsr, "#{jobParameters['a']}?:b;-#{jobParameters['blank']}?:c;;", "A-c;"},
		{jsr, "#{jobParameters['no']}?:<#{jobParameters['no']}?:#{partitionPlan['k']};>;", "<K>"},
		{jsr, "#{jobParameters['no']}?:#{jobParameters['no']}?:last;", "last"},
		{jsr, "#{jobProperties['both']}?:neither;", "neither"},
		{jsr, "#{jobProperties['dir']}?:unused; #{jobProperties['no']}?:used;", "in$ used"},
		{jsr, "#{systemProperties['dbUrl']} #{systemProperties['x.y']}#{systemProperties['no']}", "db exact"},
		{jsr, "#{systemProperties['line.separator']}", "\n"},
		{jsr, "${a} $${a} #{jobProperties['dir']}{a} # ?: ;", "${a} $${a} in${a} # ?: ;"},
		{jsr, "US$#{jobParameters['a']}", "US$A"},
		{jsr, "#{jobParameters['no']}?:${a}:-b;", "${a}:-b"},
		{spring, `#{jobParameters[a]}#{jobParameters["a"]}#{stepExecutionContext['k']}#{jobExecutionContext['c']}`, "AAKC"},
		{spring, "#{jobParameters['no'] ?: jobParameters['no'] ?: 'it''s'} #{jobParameters['no']?:-1.5}#{jobParameters['no'] ?: null}", "it's -1.5"},
		{spring, "${db.url} ${no:${none:a:b}} ${no:}#{jobParameters['no'] ?: '${x.y}'}", "db a:b exact"},
		{spring, "#{systemEnvironment['X_Y']} #{'$'}{a}", "snake ${a}"},
	} {
		if got, err := evaluate(c.translate, c.source); got != c.want || err != nil {
			t.Errorf("%s gives %q, %v; want %q", c.source, got, err, c.want)
		}
	}
}

func TestMistakes(t *testing.T) {
	for _, c := range []struct {
		translate    dialect
		source, want string
	}{
		{jsr, "#{jobParameters[a]}", "expected an expression such as"},
		{jsr, "#{jobParameter['a']}", `did you mean "jobParameters"?`},
		{jsr, "#{jobParameters['a']}?:b", "must end with ;"},
		{jsr, "#{jobParameters['a']}?:b};", "lone }"},
		{jsr, "#{jobParameters['env.HOME']}", `cannot start with "env."`},
		{jsr, "#{jobParameters['a:-b']}", "cannot be a name"},
		{jsr, strings.Repeat("#{jobParameters['a']}?:", 40) + ";", "nested 30 deep"},
		{jsr, strings.Repeat("#{jobParameters['a']}", 1001), "1000 pieces"},
		{spring, "#{jobParameters['no']}", "not set"},
		{spring, "${no}", "not set"},
		{spring, "${open", "expected }"},
		{spring, "#{jobParameters['a'] + 1}", "only lookups"},
		{spring, "#{T(java.lang.Math).random()}", "only lookups"},
		{spring, "#{jobProperties['a']}", "unknown operator"},
	} {
		if got, err := evaluate(c.translate, c.source); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.60s gives %q, %v; want an error with %q", c.source, got, err, c.want)
		}
	}
}

// FuzzTranslate checks that what is rendered can be expanded, and that text
// without expressions comes out as it went in.
func FuzzTranslate(f *testing.F) {
	f.Add("$#{jobParameters['a']}?:${x}#{jobProperties['both']}?:y;;$${")
	f.Add("${a:#{jobParameters[b] ?: '${c:d}' ?: 1}}")
	f.Fuzz(func(t *testing.T, source string) {
		for _, translate := range []dialect{jsr, spring} {
			rendered, err := render(translate, source)
			if err != nil {
				continue
			}
			if _, err := property.Text(rendered).Expand(func(string) (string, error) { return "", nil }); err != nil {
				t.Fatalf("%q is rendered as %q: %v", source, rendered, err)
			}
		}
		if got, err := evaluate(jsr, source); !strings.Contains(source, "#{") && (got != source || err != nil) {
			t.Fatalf("%q comes out as %q, %v", source, got, err)
		}
	})
}
