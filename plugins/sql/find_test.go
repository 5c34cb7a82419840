package sql_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/millrace/millrace/core/artifact"
)

// find returns the rows that have the keys, sorted.
func (f *fixture) find(query, keys string, columns ...int) string {
	f.Helper()
	reader, err := f.tryReader(query)
	f.must(err)
	schema, err := reader.Schema(f.Context())
	f.must(err)
	finder, _ := reader.(artifact.Finder)
	found, err := finder.Find(f.Context(), schema, columns, batchOf(keys))
	f.must(err)
	return strings.Join(slices.Sorted(slices.Values(rowsOf(found))), ";")
}

func TestKeyThatIsNoValueOfItsTypeFindsNothing(t *testing.T) {
	const id = "00000000-0000-0000-0000-000000000001"
	f := setUp(t, "create type mood as enum ('sad', 'glad'); create table t (m mood, u uuid, n smallint, s varchar(3)); insert into t values ('glad', '"+id+"', 1, 'a')")
	for column, keys := range []string{"glad;mad", id + ";none", "1;9999999999", `a;"long\`} {
		f.equal(f.find("select * from t", keys, column), "glad,"+id+",1,a")
	}
	f.equal(f.find("select * from t", "glad,1,a;mad,1,b", 0, 2, 3), "glad,"+id+",1,a")
	f.equal(f.find("select * from t", id+",1,a;"+id+",2,b", 1, 2, 3), "glad,"+id+",1,a")
}
