// Package postgres is the PostgreSQL part of the sql artifacts.
package postgres

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/millrace/millrace/plugins/sql/internal/database"
	"github.com/millrace/millrace/plugins/sql/internal/pool"
	"github.com/millrace/millrace/plugins/sql/internal/sqltext"
)

const connectTimeout = 10 * time.Second

// db implements database.Database.
type db struct {
	*connections
	password string
}

// Open checks a URL, and does not connect yet.
func Open(url string) (database.Database, error) {
	config, limit, err := parseURL(url)
	if err != nil {
		return nil, err
	}
	return &db{connections: newPool(url, limit), password: config.Password}, nil
}

func (d *db) Password() string { return d.password }

func (*db) Syntax() *sqltext.Syntax { return sqltext.Postgres }

func (*db) Concurrent() bool { return true }

// parseURL never quotes the URL: in a malformed one, any part may be the password.
func parseURL(url string) (*pgconn.Config, int, error) {
	if err := database.CheckEscapes(url); err != nil {
		return nil, 0, err
	}
	config, err := pgconn.ParseConfig(url)
	if err != nil {
		return nil, 0, errors.New("expected postgres://user:password@host:port/name?option=value, " +
			"with special characters percent-encoded, valid options and readable certificate files")
	}
	limit := pool.DefaultLimit
	if text, set := config.RuntimeParams[pool.LimitOption]; set {
		if limit, err = pool.ParseLimit(text); err != nil {
			return nil, 0, err
		}
		delete(config.RuntimeParams, pool.LimitOption)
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
