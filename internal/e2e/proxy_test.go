//go:build linux

package e2e

import (
	"bytes"
	"net"
	"sync"
	"sync/atomic"
	"testing"
)

// proxy is a network between a process and a server, with switches.
type proxy struct {
	listener net.Listener
	upstream atomic.Value // string
	// silent swallows all traffic, as a broken link does.
	silent atomic.Bool
	// commitsToLose is how many of PostgreSQL's answers to a commit are yet to be
	// dropped, each with its connection.
	commitsToLose atomic.Int64

	mu    sync.Mutex
	conns []net.Conn
}

func newProxy(t *testing.T, host, upstream string) *proxy {
	listener, err := net.Listen("tcp", host+":0")
	if err != nil {
		t.Fatal(err)
	}
	p := &proxy{listener: listener}
	p.upstream.Store(upstream)
	go p.accept()
	t.Cleanup(func() {
		_ = listener.Close()
		p.cut()
	})
	return p
}

func (p *proxy) addr() string { return p.listener.Addr().String() }

func (p *proxy) accept() {
	for {
		client, err := p.listener.Accept()
		if err != nil {
			return
		}
		server, err := net.Dial("tcp", p.upstream.Load().(string))
		if err != nil {
			_ = client.Close()
			continue
		}
		p.mu.Lock()
		p.conns = append(p.conns, client, server)
		p.mu.Unlock()
		go p.pump(server, client)
		go p.pump(client, server)
	}
}

var commitAnswer = []byte("C\x00\x00\x00\x0bCOMMIT\x00")

func (p *proxy) pump(to, from net.Conn) {
	defer to.Close()
	defer from.Close()
	buffer := make([]byte, 32<<10)
	for {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		if left := p.commitsToLose.Load(); left > 0 && bytes.Contains(buffer[:n], commitAnswer) && p.commitsToLose.CompareAndSwap(left, left-1) {
			return
		}
		if p.silent.Load() {
			continue
		}
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}

// cut ends every connection.
func (p *proxy) cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, conn := range p.conns {
		_ = conn.Close()
	}
	p.conns = nil
}
