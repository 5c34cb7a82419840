package main

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"strings"
	"time"
)

// delayed returns a server's address behind a relay on loopback, which holds
// what clients send for so long. Closing it ends only the relay.
func (s server) delayed(delay time.Duration) (server, error) {
	if delay == 0 || s.port == 0 {
		return server{s.url, s.port, func() {}}, nil
	}
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return server{}, err
	}
	upstream := fmt.Sprint("127.0.0.1:", s.port)
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go relay(client, upstream, delay)
		}
	}()
	address, _ := listener.Addr().(*net.TCPAddr)
	return server{strings.Replace(s.url, upstream, address.String(), 1), address.Port, func() { _ = listener.Close() }}, nil
}

// relay goes on reading while earlier bytes wait, so it adds latency, and leaves 2 GB/s of bandwidth at 1 ms.
func relay(client net.Conn, upstream string, delay time.Duration) {
	defer client.Close()
	server, err := net.Dial("tcp", upstream)
	if err != nil {
		return
	}
	type packet struct {
		data []byte
		due  time.Time
	}
	wire := make(chan packet, 32)
	go func() {
		defer close(wire)
		for buffer := make([]byte, 64<<10); ; {
			n, err := client.Read(buffer)
			if err != nil {
				return
			}
			wire <- packet{bytes.Clone(buffer[:n]), time.Now().Add(delay)}
		}
	}()
	go func() {
		defer server.Close()
		for p := range wire {
			time.Sleep(time.Until(p.due))
			_, _ = server.Write(p.data) // the copy below ends with the server
		}
	}()
	_, _ = io.Copy(client, server) // either end sees the other close
}
