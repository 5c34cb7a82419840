// Package postgres is the PostgreSQL part of the sql artifacts.
package postgres

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/millrace/millrace/plugins/sql/internal/database"
	"github.com/millrace/millrace/plugins/sql/internal/sqltext"
)

const (
	// limitParameter is the URL's bound on connections, named as pgx names it.
	limitParameter = "pool_max_conns"
	defaultLimit   = 32
	connectTimeout = 10 * time.Second
)

// db implements database.Database.
type db struct {
	*pool
	password string
}

// Open checks a URL, and does not connect yet.
func Open(url string) (database.Database, error) {
	config, limit, err := parseURL(url)
	if err != nil {
		return nil, err
	}
	return &db{pool: newPool(url, limit), password: config.Password}, nil
}

func (d *db) Password() string { return d.password }

func (*db) Syntax() *sqltext.Syntax { return sqltext.Postgres }

func (*db) Concurrent() bool { return true }

// parseURL never quotes the URL: in a malformed one, any part may be the password.
func parseURL(url string) (*pgconn.Config, int, error) {
	_, address, _ := strings.Cut(url, "://")
	address, _, _ = strings.Cut(address, "?")
	if at := strings.LastIndexByte(address, '@'); at >= 0 && strings.ContainsAny(address[:at], "@/") {
		return nil, 0, errors.New("write @ as %40 and / as %2F in the user, the password and the database's name")
	}
	config, err := pgconn.ParseConfig(url)
	if err != nil {
		return nil, 0, errors.New("expected postgres://user:password@host:port/name?option=value, " +
			"with special characters percent-encoded, valid options and readable certificate files")
	}
	limit := defaultLimit
	if text, set := config.RuntimeParams[limitParameter]; set {
		if limit, err = strconv.Atoi(text); err != nil || limit < 1 {
			return nil, 0, errors.New(limitParameter + " must be a whole number of 1 or more")
		}
		delete(config.RuntimeParams, limitParameter)
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = connectTimeout
	}
	if config.RuntimeParams["application_name"] == "" {
		config.RuntimeParams["application_name"] = "millrace"
	}
	config.RuntimeParams["client_encoding"] = "UTF8"
	return config, limit, nil
}

func placeholder(n int) string { return "$" + strconv.Itoa(n) }

// parameters collects the values that a statement binds.
type parameters []string

// add returns the placeholder of value.
func (p *parameters) add(value string) string {
	*p = append(*p, value)
	return placeholder(len(*p))
}

// identifier quotes a name.
func identifier(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// literal quotes a text.
func literal(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

func commas(items []string) string { return strings.Join(items, ", ") }
