package redisbus

import (
	"crypto/rand"
	"fmt"
	"net/url"

	"github.com/alicebob/miniredis/v2"
)

// Embedded is an in-memory Redis server on loopback, behind a random password.
type Embedded struct {
	// URL holds the password.
	URL    string
	server *miniredis.Miniredis
}

// Embed starts a server.
func Embed() (*Embedded, error) {
	server, password := miniredis.NewMiniRedis(), rand.Text()
	server.RequireAuth(password)
	if err := server.StartAddr("127.0.0.1:0"); err != nil {
		return nil, fmt.Errorf("start the embedded Redis: %w", err)
	}
	address := url.URL{Scheme: "redis", User: url.UserPassword("", password), Host: server.Addr()}
	return &Embedded{address.String(), server}, nil
}

// Close ends the server.
func (e *Embedded) Close() { e.server.Close() }
