package testserver

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// Redis is a redis-server without persistence.
type Redis struct {
	process
	Port int
}

// StartRedis starts a server. Each setting is a line of redis.conf; one that
// starts with "sentinel" makes it a Sentinel.
func StartRedis(settings ...string) (*Redis, error) {
	program, err := exec.LookPath("redis-server")
	if err != nil {
		return nil, &NotInstalledError{"redis-server", "redis-server"}
	}
	r := &Redis{}
	if r.Port, err = r.reserve("redis"); err != nil {
		return nil, err
	}
	config := fmt.Sprintf("bind 127.0.0.1\nport %d\ndir %q\n%s\n", r.Port, r.dir, strings.Join(settings, "\n"))
	args := []string{filepath.Join(r.dir, "redis.conf"), "--save", ""}
	if strings.Contains(config, "\nsentinel ") {
		args = []string{args[0], "--sentinel"}
	}
	if err := os.WriteFile(args[0], []byte(config), 0o600); err != nil {
		return nil, err
	}
	r.command = func() *exec.Cmd { return exec.Command(program, args...) }
	r.ready = func(ctx context.Context) error {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", r.Addr())
		if err != nil {
			return err
		}
		return conn.Close()
	}
	return r, r.Start()
}

// NewRedis starts a server for one test.
func NewRedis(t testing.TB, settings ...string) *Redis {
	t.Helper()
	r, err := StartRedis(settings...)
	Require(t, err)
	t.Cleanup(r.Close)
	return r
}

// Addr returns host:port.
func (r *Redis) Addr() string { return fmt.Sprintf("127.0.0.1:%d", r.Port) }

// URL returns what --redis takes.
func (r *Redis) URL() string { return "redis://" + r.Addr() }

// Kill ends the server and its data. Start brings it back empty.
func (r *Redis) Kill() { r.stop(syscall.SIGKILL) }

// Close ends the server and deletes its folder.
func (r *Redis) Close() {
	r.Kill()
	_ = os.RemoveAll(r.dir)
}
