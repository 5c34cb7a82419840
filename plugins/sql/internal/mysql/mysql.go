// Package mysql is the MySQL and MariaDB part of the sql artifacts.
package mysql

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	client "github.com/go-sql-driver/mysql"

	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/plugins/sql/internal/database"
	"github.com/millrace/millrace/plugins/sql/internal/generic"
	"github.com/millrace/millrace/plugins/sql/internal/pool"
	"github.com/millrace/millrace/plugins/sql/internal/sqltext"
)

const (
	connectTimeout = 10 * time.Second
	// maxKey is as much as InnoDB can index.
	maxKey = 3072
)

// sessionSettings make spellings and guarantees the same on every server. Only in
// UTC does every TIMESTAMP have a spelling of its own, and the sort settings cover maxKey.
const sessionSettings = `
	set names utf8mb4;
	set time_zone = '+00:00', autocommit = 1, sql_safe_updates = 0, sql_select_limit = 18446744073709551615,
		max_sort_length = 32768, sort_buffer_size = cast(greatest(@@sort_buffer_size, 2097152) as unsigned),
		sql_mode = '%s';
	set session transaction isolation level read committed`

var (
	neededModes = []string{"STRICT_ALL_TABLES", "NO_AUTO_VALUE_ON_ZERO", "NO_ENGINE_SUBSTITUTION"}
	// harmfulModes change values, or how they are quoted.
	harmfulModes = []string{"", "NO_BACKSLASH_ESCAPES", "EMPTY_STRING_IS_NULL", "PAD_CHAR_TO_FULL_LENGTH"}
)

// dialect implements generic.Dialect.
type dialect struct{ url, schema string }

// Open checks a URL, and does not connect yet.
func Open(url string) (database.Database, error) {
	config, limit, err := parseURL(url)
	if err != nil {
		return nil, err
	}
	return generic.New(dialect{url, config.DBName}, generic.Traits{
		Syntax: sqltext.MySQL, Password: config.Passwd, Limit: limit, MaxKey: maxKey, Selected: "%s", Keys: "%s",
		TablesSQL: "select table_name from information_schema.tables where table_schema = database() order by 1 limit 10000",
		Serial:    "bigint auto_increment primary key", Options: " engine = InnoDB",
	}), nil
}

// parseURL never quotes the URL: in a malformed one, any part may be the password.
func parseURL(text string) (*client.Config, int, error) {
	if err := database.CheckEscapes(text); err != nil {
		return nil, 0, err
	}
	address, err := url.Parse(text)
	if err != nil || len(address.Path) < 2 || address.Fragment != "" {
		return nil, 0, errors.New("expected mysql://user:password@host:port/name?option=value, with special characters percent-encoded")
	}
	config := client.NewConfig()
	config.User, config.DBName = address.User.Username(), address.Path[1:]
	config.Passwd, _ = address.User.Password()
	config.Net, config.Addr = "tcp", net.JoinHostPort(cmp.Or(address.Hostname(), "localhost"), cmp.Or(address.Port(), "3306"))
	config.TLSConfig, config.Logger = "preferred", &client.NopLogger{}
	config.MultiStatements, config.ClientFoundRows, config.MaxAllowedPacket = true, true, 0
	if err := config.Apply(client.TinyInt1IsBool(false)); err != nil {
		return nil, 0, err
	}
	limit, err := applyOptions(config, address.RawQuery)
	return config, limit, err
}

func applyOptions(config *client.Config, query string) (limit int, err error) {
	options, err := url.ParseQuery(query)
	if err != nil {
		return 0, errors.New("expected options as ?name=value&name=value, with special characters percent-encoded")
	}
	limit = pool.DefaultLimit
	for _, name := range slices.Sorted(maps.Keys(options)) {
		switch value := options.Get(name); name {
		case pool.LimitOption:
			limit, err = pool.ParseLimit(value)
		case "socket":
			config.Net, config.Addr = "unix", value
		case "tls":
			if config.TLSConfig = value; !slices.Contains([]string{"true", "false", "preferred", "skip-verify"}, value) {
				err = errors.New("tls must be true, false, preferred or skip-verify")
			}
		case "tls-ca":
			config.TLS = &tls.Config{RootCAs: x509.NewCertPool()}
			if pem, _ := os.ReadFile(value); !config.TLS.RootCAs.AppendCertsFromPEM(pem) {
				err = errors.New("tls-ca must name a readable file of PEM certificates")
			}
		default:
			err = errors.New("the options of a MySQL URL are tls, tls-ca, socket and " + pool.LimitOption)
		}
		if err != nil {
			return 0, err
		}
	}
	return limit, nil
}

// Connect parses the URL anew, since certificates are rotated.
func (d dialect) Connect(ctx context.Context, _ bool) (*generic.Conn, error) {
	config, _, err := parseURL(d.url)
	if err != nil {
		return nil, fault.Fatal.Wrap(err)
	}
	connector, err := client.NewConnector(config)
	if err != nil {
		return nil, fault.Fatal.Wrap(err)
	}
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	conn, err := connector.Connect(ctx)
	if err != nil {
		return nil, connectError(err)
	}
	c := generic.NewConn(conn, classify)
	if err := setUp(ctx, c); err != nil {
		c.Close()
		return nil, fmt.Errorf("set up the session: %w", database.NoRecord(err))
	}
	return c, nil
}

func setUp(ctx context.Context, c *generic.Conn) error {
	found, err := c.Rows(ctx, "select connection_id(), @@max_allowed_packet, @@sql_mode")
	if err != nil {
		return err
	}
	const header = 1 << 9
	c.ID, c.MaxPacket = found[0][0], generic.Integer(found[0][1])-header
	modes := slices.DeleteFunc(strings.Split(found[0][2], ","), func(mode string) bool { return slices.Contains(harmfulModes, mode) })
	return c.Do(ctx, fmt.Sprintf(sessionSettings, strings.Join(append(modes, neededModes...), ",")))
}

func (dialect) Crowded(err error) bool {
	return slices.Contains([]uint16{tooManyConnections, tooManyOfUser, userLimitReached}, codeOf(err))
}
