package sqltext_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/millrace/millrace/plugins/property"
	"github.com/millrace/millrace/plugins/sql/internal/sqltext"
)

func TestFieldsAreFoundOnlyInCode(t *testing.T) {
	for _, c := range []struct {
		syntax     *sqltext.Syntax
		text, want string
	}{
		{sqltext.Postgres, `select :a::int, ':b', E'\':c', $x$:d$x$, ":e", l[1:n] /* /* :f */ :g */, :"h i" -- :j`, "[{a  false} {h i  false}]"},
		{sqltext.MySQL, "select :a, '\\':b', \":c\", `:d`, @v := 1--:e # :f\n -- :g", "[{a  false} {e  false}]"},
		{sqltext.SQLite, `select '\', :a, [:b] /* /* */ limit:c`, "[{a  false} {c  false}]"},
	} {
		s, err := c.syntax.ParseWithFields(property.Code(c.text))
		if got := fmt.Sprint(s.Parameters); err != nil || got != c.want {
			t.Errorf("%s: got %s, %v", c.text, got, err)
		}
	}
}

func TestAssignments(t *testing.T) {
	for text, want := range map[string]string{
		"update s.t x set a = :a, b = :b + 1, x.c = :c where d = :d":                         `"s"."t" map[0:a 2:c]`,
		"update t join u on t.id = u.id set a = :a":                                          `"t" map[]`,
		"insert into `t` (a, b, c) values (f(:a, 1), :b, :c) on duplicate key update d = :d": `"t" map[1:b 2:c 3:d]`,
		"call p(:a)": " map[]",
	} {
		s, err := sqltext.MySQL.ParseWithFields(property.Code(text))
		if table, columns := s.Assignments(); err != nil || fmt.Sprint(table, " ", columns) != want {
			t.Errorf("%s: got %s %v, %v", text, table, columns, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("insert into t (a, b) values (:a, ", "x'; --", ") /* c */")
	f.Add("update t set a = '", `\`, "', b = :b")
	f.Fuzz(func(t *testing.T, before, value, after string) {
		for _, syntax := range []*sqltext.Syntax{sqltext.Postgres, sqltext.MySQL, sqltext.SQLite} {
			parse := func(value string) (sqltext.Statement, error) {
				return syntax.ParseWithFields(property.Template{{Text: before}, {Variable: "v", Text: value}, {Text: after}})
			}
			s, err := parse(value)
			if err != nil {
				continue
			}
			s.Assignments()
			if plain, err := parse("1"); err != nil || !slices.Equal(s.Pieces, plain.Pieces) {
				t.Errorf("the value changed the SQL from %q to %q, %v", plain.Pieces, s.Pieces, err)
			}
		}
	})
}
