package redisbus

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
)

const (
	// ioTimeout ends a call on a server that has fallen silent.
	ioTimeout = 10 * time.Second
	// poolSize is never reached, so blocked reads cannot starve heartbeats.
	// Connections are made as they are needed.
	poolSize = 4096
)

var queueName = regexp.MustCompile(`^[A-Za-z0-9_.-]{1,64}$`)

// Open returns the bus of a queue. It does not connect yet.
//
// address is a redis:// or rediss:// URL. The option master_name makes it that
// of a Sentinel, and cluster=true that of a Cluster node; addr adds others.
// The options ca, cert and key name PEM files.
func Open(address, queue string) (*Bus, error) {
	if !queueName.MatchString(queue) {
		return nil, fmt.Errorf("the queue's name %q must be up to 64 letters, digits, dots, hyphens and underscores", queue)
	}
	u, err := parseURL(address)
	if err != nil {
		return nil, err
	}
	silenceClient()
	client, err := newClient(u)
	if err != nil {
		return nil, err
	}
	return &Bus{client: client, prefix: "millrace:{" + queue + "}:"}, nil
}

// silenceClient sets a global that running clients read. Every failure reaches
// us as an error too.
var silenceClient = sync.OnceFunc(logging.Disable)

// parseURL quotes nothing, as any part of a malformed address may be the password.
func parseURL(address string) (*url.URL, error) {
	u, err := url.Parse(address)
	if err == nil {
		_, err = url.ParseQuery(u.RawQuery)
	}
	if err != nil || u.Scheme != "redis" && u.Scheme != "rediss" || u.Opaque != "" {
		return nil, errors.New("expected a URL such as redis://user:password@host:6379, or rediss:// for TLS")
	}
	if strings.Contains(u.EscapedPath()+u.RawQuery+u.EscapedFragment(), "@") {
		return nil, errors.New("the Redis URL has an @ after its host; in a password or an option, write @ / ? # as %40 %2F %3F %23")
	}
	return u, nil
}

// newClient turns the client's own repeats off: the transport repeats calls itself.
func newClient(u *url.URL) (redis.UniversalClient, error) {
	query := u.Query()
	secure, err := tlsConfig(u.Scheme, query)
	if err != nil {
		return nil, err
	}
	isSentinel, isCluster := query.Has("master_name"), query.Get("cluster") == "true" || query.Has("addr")
	for _, ours := range []string{"ca", "cert", "key", "cluster"} {
		query.Del(ours)
	}
	u.RawQuery = query.Encode()
	switch {
	case isSentinel:
		o, err := redis.ParseFailoverURL(u.String())
		if err != nil {
			return nil, err
		}
		o.TLSConfig, o.MaxRetries, o.DialerRetries, o.Protocol, o.DisableIdentity, o.ContextTimeoutEnabled = secure(o.TLSConfig), -1, 1, 2, true, true
		o.PoolSize, o.ReadTimeout = poolSize, cmp.Or(o.ReadTimeout, ioTimeout)
		return redis.NewFailoverClient(o), nil
	case isCluster:
		o, err := redis.ParseClusterURL(u.String())
		if err != nil {
			return nil, err
		}
		o.TLSConfig, o.MaxRetries, o.DialerRetries, o.Protocol, o.DisableIdentity, o.ContextTimeoutEnabled = secure(o.TLSConfig), -1, 1, 2, true, true
		o.PoolSize, o.ReadTimeout = poolSize, cmp.Or(o.ReadTimeout, ioTimeout)
		o.ClusterStateReloadInterval = 2 * time.Second
		return redis.NewClusterClient(o), nil
	}
	o, err := redis.ParseURL(u.String())
	if err != nil {
		return nil, err
	}
	o.TLSConfig, o.MaxRetries, o.DialerRetries, o.Protocol, o.DisableIdentity, o.ContextTimeoutEnabled = secure(o.TLSConfig), -1, 1, 2, true, true
	o.PoolSize, o.ReadTimeout = poolSize, cmp.Or(o.ReadTimeout, ioTimeout)
	return redis.NewClient(o), nil
}

// tlsConfig returns a function that adds the URL's certificates to a configuration.
func tlsConfig(scheme string, query url.Values) (func(*tls.Config) *tls.Config, error) {
	if scheme != "rediss" && (query.Has("ca") || query.Has("cert") || query.Has("key")) {
		return nil, errors.New("the options ca, cert and key need a rediss:// URL")
	}
	if query.Has("key") && !query.Has("cert") {
		return nil, errors.New("the option key needs cert too")
	}
	var roots *x509.CertPool
	if path := query.Get("ca"); path != "" {
		pem, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		if roots = x509.NewCertPool(); !roots.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("%s holds no PEM certificate", path)
		}
	}
	var own []tls.Certificate
	if path := query.Get("cert"); path != "" {
		certificate, err := tls.LoadX509KeyPair(path, cmp.Or(query.Get("key"), path))
		if err != nil {
			return nil, err
		}
		own = append(own, certificate)
	}
	return func(config *tls.Config) *tls.Config {
		if config != nil {
			// Without a name, each server is checked against the address that is dialled.
			config.RootCAs, config.Certificates, config.ServerName = roots, own, ""
		}
		return config
	}, nil
}

// Check makes one call, and words what is wrong with the address if it fails.
func (b *Bus) Check(ctx context.Context) error {
	err := b.client.Exists(ctx, b.work()).Err()
	if redis.HasErrorPrefix(err, "MOVED") {
		return errors.New("this Redis is a Cluster node; add ?cluster=true to its URL")
	}
	if err != nil {
		return fmt.Errorf("connect to Redis: %w", err)
	}
	return nil
}

// Passing reports whether an error of [Bus.Check] may end without anyone
// changing the address.
func Passing(err error) bool {
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "remote error" {
		return false // a TLS alert: the server refuses our certificate
	}
	if _, ok := errors.AsType[net.Error](err); ok {
		return true
	}
	return redis.IsLoadingError(err) || redis.IsClusterDownError(err) || redis.IsMasterDownError(err)
}
