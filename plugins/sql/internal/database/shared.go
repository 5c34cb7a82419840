package database

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/plugins/property"
)

// Name is a table's name, unquoted. Schema may be empty.
type Name struct{ Schema, Table string }

const namePart = `("(?:[^"\x00]|"")+"|` + "`[^`\\x00]+`" + `|[^".\x00]+)`

var tableName = regexp.MustCompile(`\A(?:` + namePart + `\.)?` + namePart + `\z`)

// Spellings returns a table's name as it was written, and as SQL would fold it.
func Spellings(name string) (spellings [2]Name, err error) {
	match := tableName.FindStringSubmatch(name)
	if match == nil {
		return spellings, property.Errorf("table", `expected name or schema.name, with "quotes" around a part that holds a dot`)
	}
	for i, fold := range []func(string) string{strings.Clone, strings.ToLower} {
		unquote := func(part string) string {
			if len(part) > 2 && (part[0] == '"' || part[0] == '`') {
				return strings.ReplaceAll(part[1:len(part)-1], `""`, `"`)
			}
			return fold(part)
		}
		spellings[i] = Name{unquote(match[1]), unquote(match[2])}
	}
	return spellings, nil
}

// OnConflict returns the clause that makes an upsert of an INSERT in PostgreSQL and
// SQLite. names are quoted, and key holds indexes into them.
func OnConflict(names []string, key []int) string {
	var conflict, updates []string
	for i, name := range names {
		if slices.Contains(key, i) {
			conflict = append(conflict, name)
		} else {
			updates = append(updates, name+" = excluded."+name)
		}
	}
	switch {
	case len(conflict) == 0:
		return ""
	case len(updates) == 0:
		return " on conflict (" + strings.Join(conflict, ", ") + ") do nothing"
	}
	return " on conflict (" + strings.Join(conflict, ", ") + ") do update set " + strings.Join(updates, ", ")
}

// dying paces the wait for sessions to end, of which servers send no notice.
var dying = fault.Retry{Limit: 100, Backoff: time.Millisecond, MaxBackoff: 250 * time.Millisecond}

// AwaitSessions returns once none remain of the sessions that were told to end.
func AwaitSessions(ctx context.Context, remaining func() (int, error)) error {
	for repeats := 0; ; repeats++ {
		count, err := remaining()
		switch {
		case err != nil || count == 0:
			return err
		case repeats == dying.Limit:
			return fault.Interrupted.Errorf("%d earlier sessions of the step were told to end, and have not", count)
		}
		if err := dying.Pause(ctx, repeats); err != nil {
			return err
		}
	}
}

// CheckEscapes refuses a URL in which a part of the password could be taken for the host.
func CheckEscapes(url string) error {
	_, address, _ := strings.Cut(url, "://")
	address, _, _ = strings.Cut(address, "?")
	if at := strings.LastIndexByte(address, '@'); at >= 0 && strings.ContainsAny(address[:at], "@/") {
		return errors.New("write @ as %40 and / as %2F in the user, the password and the database's name")
	}
	return nil
}
