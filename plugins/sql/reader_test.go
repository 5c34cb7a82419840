package sql_test

import (
	"strings"
	"testing"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/record"
)

var beginning artifact.Start

func TestReaderResumesAfterEveryCut(t *testing.T) {
	f := setUp(t, `create table events as select timestamptz '2026-01-01 00:00+00' + n / 3 * interval '0.5 s' as at,
		chr(97 + n % 3) as "Sub Key", n from generate_series(0, 19) n order by random()`)
	const query = `select n, at, "Sub Key" from events; -- all of them`
	cuts, err := f.read(beginning, 3, query, "at", "sub_key")
	if whole := f.all(cuts, err); len(cuts) != 7 || !strings.HasPrefix(whole, "0,2026-01-01T00:00:00Z,a;1,") {
		t.Fatalf("%d cuts of %s", len(cuts), whole)
	}
	for i, cut := range cuts {
		f.equal(f.all(f.read(artifact.Start{Position: cut.Position}, 1, query, "at", "sub_key")), f.all(cuts[i+1:], nil))
	}
	_, err = f.read(artifact.Start{Position: cuts[0].Position}, 1, query, "n")
	f.refused(err, fault.Fatal, "another `key`")
}

func TestChunksHaveTheirSizeAcrossPages(t *testing.T) {
	f := setUp(t, "create table wide as select n, repeat('x', n % 700) as pad from generate_series(1, 5000) n")
	cuts, err := f.read(beginning, 7, "select * from wide", "n")
	f.equal(f.all(cuts, err), f.sql("select * from wide order by n"))
	if len(cuts) != 715 {
		t.Errorf("%d cuts, want 714 of 7 records and the rest", len(cuts))
	}
}

func TestCutsOfHugeRowsAreBoundedByBytes(t *testing.T) {
	f := setUp(t)
	cuts, err := f.read(beginning, 1000, "select n, repeat('x', 400000) from generate_series(1, 10) n", "n")
	f.must(err)
	rows := 0
	for _, cut := range cuts {
		if rows += cut.Count; cut.Count > 3 {
			t.Errorf("a cut has %d rows of 400 kB", cut.Count)
		}
	}
	if rows != 10 {
		t.Errorf("read %d rows of 10", rows)
	}
}

func TestTiesAndNullKeysAreFatal(t *testing.T) {
	f := setUp(t)
	for _, records := range []int{1, 2, 3, 100} { // 2 ends the first page between the rows that tie
		for values, want := range map[string]string{
			"(1, 0), (2, 0), (2, 0), (3, 0)":      "two rows have the key (a, b) = (2, 0)",
			"(1, 0), (2.0, 0), (2.00, 0), (3, 0)": "two rows have the key",
			"(1, 0), (2, 0), (3, 0), (null, 0)":   "NULL",
			"(1, 0), (2, 0), (2, null), (3, 0)":   "NULL",
		} {
			_, err := f.read(beginning, records, "select * from (values "+values+") v (a, b)", "a", "b")
			f.refused(err, fault.Fatal, want)
		}
	}
}

func TestSpellingsAreCanonicalOnAnyServer(t *testing.T) {
	f := setUp(t, `do $$ declare setting text; begin
		foreach setting in array array['datestyle = ''German, DMY''', 'timezone = ''Asia/Kolkata''', 'bytea_output = escape',
			'extra_float_digits = -3', 'intervalstyle = sql_standard', 'client_encoding = latin1'] loop
			execute format('alter database %I set %s', current_database(), setting);
		end loop; end $$`)
	for expression, want := range map[string]string{
		"-5::smallint":                         "int -5",
		"-12.50":                               "decimal -12.50",
		"0.1::float8 + 0.2":                    "float 0.30000000000000004",
		"1e15::float8":                         "float 1000000000000000",
		"0.1::real":                            "float 0.1",
		"false":                                "bool false",
		"date '0987-03-04'":                    "date 0987-03-04",
		"timestamp '2026-03-04 15:04:05.50'":   "datetime 2026-03-04T15:04:05.5",
		"timestamptz '2026-03-04 15:04:05+08'": "timestamp 2026-03-04T07:04:05Z",
		"timestamptz '1850-03-04 15:04:05+00'": "timestamp 1850-03-04T15:04:05Z",
		`'\x00ff'::bytea`:                      `bytes \x00ff`,
		`'{"a":1.10}'::jsonb`:                  `json {"a": 1.10}`,
		"interval '1 day 2 hours'":             "text 1 day 02:00:00",
		"'转账'":                                 "text 转账",
		"''":                                   "text ",
		"null::date":                           "date NULL",
	} {
		reader, err := f.tryReader("select "+expression+" as v", "v")
		f.must(err)
		schema, err := reader.Schema(t.Context())
		f.must(err)
		got := f.all(f.read(beginning, 1, "select 1 as k, "+expression+" as v", "k"))
		f.equal(string(schema[0].Kind)+" "+strings.TrimPrefix(got, "1,"), want)
	}
}

func TestValuesWithoutASpellingAreBadRecords(t *testing.T) {
	f := setUp(t)
	cuts, err := f.read(beginning, 2, `select * from (values (date '0044-03-15 BC', 1.0), ('2026-01-01', 2), ('2026-01-02', 'NaN'),
		('2026-01-03', 4), ('12026-01-01', 5), ('infinity', 6)) v (day, amount)`, "day")
	f.equal(f.all(cuts, err), "2026-01-01,2;2026-01-03,4")
	if len(cuts) != 3 || len(cuts[1].Bad) != 1 || len(cuts[2].Bad) != 2 {
		t.Fatalf("the cuts are %+v", cuts)
	}
	f.refused(cuts[1].Bad[0].Error.Err(), fault.Parse, `column "amount": value "NaN"`)
	f.equal(string(cuts[1].Bad[0].Origin.Raw), `{"day":"2026-01-02","amount":"NaN"}`)
}

func TestVariablesAreValuesAndNeverSQL(t *testing.T) {
	f := setUp(t, itemsTable, `insert into items values (1, 'it''s'), (2, 'x'' or ''1''=''1'), (3, '$1;')`)
	f.variables = map[string]string{"id": "2", "name": "x' or '1'='1", "empty": "", "ids": "{1,3}"}
	for where, want := range map[string]string{
		"id >= ${id}":                           "2;3",
		"id = any(${ids})":                      "1;3",
		"name = ${name}":                        "2",
		"name = '${name}'":                      "2",
		"name like 'it''${empty}%'":             "1",
		"${empty} = '' and id < ${id}":          "1",
		"name = $a$$1;$a$ /* ${id} /* ' */ */;": "3",
		`name = E'it\'s' -- isn't ${id}`:        "1",
	} {
		f.equal(f.all(f.read(beginning, 1, "select id from items where "+where, "id")), want)
	}
}

func TestReaderMistakes(t *testing.T) {
	f := setUp(t, itemsTable)
	f.variables = map[string]string{"name": "items"}
	for query, want := range map[string]string{
		"select * from ${name}":             "a variable can only be a value",
		`select * from "${name}"`:           "${name} can only be a value",
		"select * from items; drop table x": "one statement",
		"select * from items where id = $1": "$1 has no value",
		"select 'open":                      "not closed",
		"delete from items returning *":     "syntax error",
		"select id, name as id from items":  `two columns are called "id"`,
	} {
		_, err := f.read(beginning, 1, query, "id")
		f.mistaken(err, "query", want)
	}
	_, err := f.read(beginning, 1, "select * from items", "nane")
	f.mistaken(err, "key.0", `did you mean "name"?`)
	_, err = f.read(beginning, 1, "select * from absent", "id")
	f.refused(err, fault.Fatal, `"absent" does not exist`)
	_, err = f.read(beginning, 1, "select 1 / n as id from generate_series(0, 1) n", "id")
	f.refused(err, fault.Fatal, "division by zero")
}

func TestRestartKeepsTheSchemaOfTheStep(t *testing.T) {
	f := setUp(t, itemsTable, "insert into items values (1, 'a')", "alter table items add added int")
	f.equal(f.all(f.read(artifact.Start{Schema: schemaOf(itemsSchema)}, 1, "select * from items", "id")), "1,a")
	_, err := f.read(artifact.Start{Schema: record.Schema{{Name: "id", Kind: record.KindDate}}}, 1, "select * from items", "id")
	f.refused(err, fault.Fatal, `"id" has changed its type`)
}

func TestPartitionsCoverEveryRowOnce(t *testing.T) {
	f := setUp(t, "create table source (id bigint, account text, primary key (account, id))")
	for _, c := range []struct {
		ids, key string
		parts    int
	}{
		{"generate_series(1, 0)", "id", 1},
		{"generate_series(1, 0)", "account id", 1},
		{"generate_series(5, 7)", "id", 3},
		{"generate_series(1, 100)", "id", 4},
		{"generate_series(1, 100)", "account id", 4},
		{"unnest('{-9223372036854775807,0,9223372036854775806}'::bigint[])", "id", 4},
	} {
		f.sql("truncate source; insert into source select n, 'a' || abs(n % 10) from " + c.ids + " n")
		const query = "select * from source"
		key := strings.Fields(c.key)
		partitions := f.partition(4, query, key...)
		if len(partitions) != c.parts {
			t.Errorf("%s by %s: got %v, want %d partitions", c.ids, c.key, partitions, c.parts)
		}
		f.sql("insert into source values (-9223372036854775808, ''), (9223372036854775807, 'z')") // beyond the plan's extremes
		cuts := f.readPartitions(partitions, 7, query, key...)
		f.equal(f.all(cuts, nil), f.sql(query+" order by "+strings.Join(key, ",")))
	}
}

func TestKeysOfAnyOrderedTypeArePagedAndPartitioned(t *testing.T) {
	f := setUp(t, "create type level as enum ('low', 'mid', 'high', 'top', 'peak', 'sky'); create domain code as varchar(9)")
	for _, key := range []string{
		`('"\ {,}' || n)::code`, "n::text::char(3)", "md5(n::text)::uuid", "(enum_range(null::level))[n]", "n / 7.0", "(n / 7.0)::real", "n / 7e-30::float8",
		"date '2026-01-01' + n", "timestamp '2026-01-01' + n * interval '1.5 s'", "int4send(n)", "n * interval '1 hour'", "n::smallint",
	} {
		query := "select n, " + key + " as k from generate_series(1, 6) n"
		want := f.all(f.read(beginning, 10, query, "k"))
		f.equal(f.all(f.readPartitions(f.partition(3, query, "k"), 1, query, "k"), nil), want)
		if strings.Count(want, ";") < 5 {
			t.Errorf("%s: read %s", key, want)
		}
	}
}

func TestProgressFollowsAWholeNumberKey(t *testing.T) {
	f := setUp(t)
	cuts, err := f.read(beginning, 3, "select generate_series(-2, 2) as id", "id")
	if err != nil || len(cuts) != 2 || cuts[0].Progress != 0.5 || cuts[1].Progress != 1 {
		t.Errorf("got %+v, %v", cuts, err)
	}
}
