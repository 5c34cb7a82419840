package postgres

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/millrace/millrace/core/fault"
)

// sessionSettings make spellings and guarantees the same on every server. The
// time zone is left alone, because users' queries and defaults depend on it.
const sessionSettings = `
	set datestyle = iso;
	set intervalstyle = postgres;
	set bytea_output = hex;
	set extra_float_digits = 3;
	set standard_conforming_strings = on;
	set default_transaction_isolation = 'read committed';
	set jit = off;
	select set_config('synchronous_commit', 'on', false) where current_setting('synchronous_commit') = 'off'`

const (
	// maxPrepared is how many prepared statements retire a connection.
	maxPrepared = 200
	// readBuffer spares a page most of its system calls.
	readBuffer = 64 << 10
)

// conn is a connection with its prepared statements.
type conn struct {
	pg       *pgconn.PgConn
	prepared map[string]string // names by SQL text
	named    int
}

// connect parses the URL anew, since password files and certificates are rotated.
func connect(ctx context.Context, url string) (*conn, error) {
	config, _, err := parseURL(url)
	if err != nil {
		return nil, fault.Fatal.Wrap(err)
	}
	config.BuildFrontend = func(r io.Reader, w io.Writer) *pgproto3.Frontend {
		return pgproto3.NewFrontend(bufio.NewReaderSize(r, readBuffer), w)
	}
	pg, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return nil, connectError(err)
	}
	c := &conn{pg: pg, prepared: map[string]string{}}
	if err := pg.Exec(ctx, sessionSettings).Close(); err != nil {
		c.Close()
		return nil, fmt.Errorf("set up the session: %w", classify(err))
	}
	return c, nil
}

func (c *conn) inTransaction() bool { return !c.pg.IsClosed() && c.pg.TxStatus() != 'I' }

func (c *conn) Lost() bool { return c.pg.IsClosed() }

func (c *conn) Reusable() bool { return !c.pg.IsBusy() && !c.inTransaction() && c.named < maxPrepared }

func (c *conn) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = c.pg.Close(ctx) // the socket is closed whatever it returns
}

// statement is SQL with its arguments.
type statement struct {
	sql  string
	args [][]byte
	// formats is that of all args; nil means text.
	formats []int16
	// keep has the statement prepared once for each connection.
	keep bool
	// tag, unless nil, receives the server's word on the statement.
	tag *pgconn.CommandTag
}

// once returns a statement that is not worth keeping.
func once(sql string, args ...string) statement {
	s := statement{sql: sql, args: make([][]byte, len(args))}
	for i, arg := range args {
		s.args[i] = append([]byte{}, arg...) // never nil, which is NULL
	}
	return s
}

// kept returns a statement that is run again and again.
func kept(sql string, args ...string) statement {
	s := once(sql, args...)
	s.keep = true
	return s
}

// rows is a small result in text, where NULL is empty.
type rows [][]string

func isTrue(text string) bool { return text == "t" }

func number(n int64) string { return strconv.FormatInt(n, 10) }

// run sends statements in one round trip, and returns the results of those that
// succeeded. Outside a transaction they form one. None runs after one has failed.
func (c *conn) run(ctx context.Context, statements ...statement) ([]rows, error) {
	pipeline := c.pg.StartPipeline(ctx)
	preparing := map[string]string{}
	for _, s := range statements {
		if !s.keep {
			pipeline.SendQueryParams(s.sql, s.args, nil, s.formats, nil)
			continue
		}
		name := cmp.Or(c.prepared[s.sql], preparing[s.sql])
		if name == "" {
			c.named++
			name = "millrace" + strconv.Itoa(c.named)
			preparing[s.sql] = name
			pipeline.SendPrepare(name, s.sql, nil)
		}
		pipeline.SendQueryPrepared(name, s.args, s.formats, nil)
	}
	results := make([]rows, 0, len(statements))
	err := pipeline.Sync()
	for err == nil && len(results) < len(statements) {
		var answer any
		answer, err = pipeline.GetResults()
		switch answer := answer.(type) {
		case *pgconn.StatementDescription:
			if sql := statements[len(results)].sql; err == nil {
				c.prepared[sql] = preparing[sql]
			}
		case *pgconn.ResultReader:
			var found rows
			if err == nil {
				found, err = readRows(answer, statements[len(results)].tag)
			}
			if err == nil {
				results = append(results, found)
			}
		}
	}
	return results, classify(cmp.Or(err, pipeline.Close()))
}

func readRows(result *pgconn.ResultReader, tag *pgconn.CommandTag) (rows, error) {
	var found rows
	for result.NextRow() {
		row := make([]string, len(result.Values()))
		for i, value := range result.Values() {
			row[i] = string(value)
		}
		found = append(found, row)
	}
	word, err := result.Close()
	if tag != nil {
		*tag = word
	}
	return found, err
}
