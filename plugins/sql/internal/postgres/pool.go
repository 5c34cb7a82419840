package postgres

import (
	"context"

	"github.com/millrace/millrace/plugins/sql/internal/pool"
)

// connections lends the connections to one URL.
type connections struct {
	*pool.Pool[*conn]
	url string
}

func newPool(url string, limit int) *connections {
	return &connections{url: url, Pool: pool.New(limit,
		func(ctx context.Context) (*conn, error) { return connect(ctx, url) },
		func(err error) bool { return codeOf(err) == tooManyConnections })}
}

// query runs statements as one transaction, and returns the rows of the last.
func (p *connections) query(ctx context.Context, statements ...statement) (found rows, err error) {
	err = p.Call(ctx, func(c *conn) error {
		results, err := c.run(ctx, statements...)
		if err == nil {
			found = results[len(results)-1]
		}
		return err
	})
	return found, err
}
