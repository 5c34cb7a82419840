package redisbus

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace/internal/testserver"
	"github.com/millrace/millrace/internal/transport"
)

// identity is a certificate for loopback and its key, also as PEM files.
type identity struct {
	certificate       *x509.Certificate
	key               *ecdsa.PrivateKey
	certPath, keyPath string
}

// issue returns an identity that ca has signed, or a new CA if that is nil.
func issue(t *testing.T, name string, ca *identity) *identity {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(t, err)
	dir := t.TempDir()
	id := &identity{&x509.Certificate{
		Subject: pkix.Name{CommonName: name}, IPAddresses: []net.IP{{127, 0, 0, 1}}, IsCA: ca == nil, BasicConstraintsValid: true,
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
	}, key, filepath.Join(dir, "cert.pem"), filepath.Join(dir, "key.pem")}
	if ca == nil {
		ca = id
	}
	certDER, err := x509.CreateCertificate(rand.Reader, id.certificate, ca.certificate, &key.PublicKey, ca.key)
	check(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	check(t, err)
	check(t, os.WriteFile(id.certPath, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER}), 0o600))
	check(t, os.WriteFile(id.keyPath, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}), 0o600))
	return id
}

func TestTLSWithAPrivateCAAndAClientCertificate(t *testing.T) {
	t.Parallel()
	ca := issue(t, "ca", nil)
	server, client := issue(t, "server", ca), issue(t, "client", ca)
	port, err := testserver.FreePort()
	check(t, err)
	testserver.NewRedis(t, fmt.Sprintf("tls-port %d\ntls-cert-file %q\ntls-key-file %q\ntls-ca-cert-file %q", port, server.certPath, server.keyPath, ca.certPath))
	address := func(host string, trusted *identity) string {
		return fmt.Sprintf("rediss://%s:%d?", host, port) + url.Values{"ca": {trusted.certPath}, "cert": {client.certPath}, "key": {client.keyPath}}.Encode()
	}
	exercise(t, address("127.0.0.1", ca))

	for name, address := range map[string]string{"another CA": address("127.0.0.1", issue(t, "other", nil)), "another name": address("localhost", ca)} {
		if err := open(t, address).Check(t.Context()); err == nil || !strings.Contains(err.Error(), "certificate") || Passing(err) {
			t.Errorf("%s: %v, passing: %t", name, err, Passing(err))
		}
	}
	// The server's alert races with its closing of the connection.
	anonymous := open(t, fmt.Sprintf("rediss://127.0.0.1:%d?ca=%s", port, url.QueryEscape(ca.certPath)))
	eventually(t, "the lack of a client certificate is final", func() bool {
		err := anonymous.Check(t.Context())
		return err != nil && strings.Contains(err.Error(), "certificate required") && !Passing(err)
	})
}

// leastCommands is what a user needs. A Cluster adds +cluster|shards and +cluster|slots.
const leastCommands = "+exists +del +pexpire +multi +exec +eval +evalsha +rpush +blpop " +
	"+xadd +xdel +xack +xread +xreadgroup +xrange +xpending +xgroup|create +xgroup|delconsumer +time +hset +hdel +hgetall"

func TestUserWithTheLeastRights(t *testing.T) {
	t.Parallel()
	server := testserver.NewRedis(t, "user batch on >secret ~millrace:* "+leastCommands)
	client, address := admin(t, server), "redis://batch:secret@"+server.Addr()
	exercise(t, address)
	exerciseRoster(t, open(t, address))
	check(t, client.ConfigSet(t.Context(), "maxmemory", "1").Err())
	check(t, open(t, address).Tell(t.Context(), frameOf(transport.KindSay, 1)))
	denials, err := client.ACLLog(t.Context(), 10).Result()
	check(t, err)
	for _, denial := range denials {
		t.Errorf("%s was denied", denial.Object)
	}
}

func TestNoErrorShowsThePassword(t *testing.T) {
	t.Parallel()
	server := testserver.NewRedis(t, "requirepass right")
	for _, form := range []string{
		"redis://:hunter2@HOST", "redis://user:hunter2@HOST/1", "redis://:hunter2@HOST?cluster=true",
		"redis://:hunter2@HOST?master_name=m&password=hunter2", "redis://:hunter2@HOST/x", "redis://:hunter2@HOST?typo=1",
		"redis://:hunter2@HOST?ca=ca.pem", "rediss://:hunter2@HOST?ca=absent.pem", "http://:hunter2@HOST", ":hunter2@HOST",
		// Each of these has a character that should have been escaped, or lacks the slashes.
		"redis://:hunter2%@HOST", "redis://:a/hunter2@HOST", "redis://:1/hunter2@HOST", "redis://:1?hunter2@HOST",
		"redis://:a@b/hunter2@HOST", "redis:/:hunter2@HOST", "redis://HOST?addr=:hunter2@HOST",
	} {
		bus, err := Open(strings.ReplaceAll(form, "HOST", server.Addr()), "q")
		if err == nil {
			err = bus.Check(t.Context())
			check(t, bus.Close())
		}
		if err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", form, err)
		}
	}
}

func TestOpenRefusesWhatItWouldMisread(t *testing.T) {
	for _, c := range []struct{ address, queue, complaint string }{
		{"redis://127.0.0.1", "a}b", "queue's name"},
		{"redis://127.0.0.1", "", "queue's name"},
		{"redis:example", "q", "expected a URL"},
		{"redis://:1#2@127.0.0.1", "q", "%40"},
		{"redis://127.0.0.1?master_name=m;x", "q", "expected a URL"},
		{"rediss://127.0.0.1?ca=dial_test.go", "q", "no PEM certificate"},
		{"rediss://127.0.0.1?key=key.pem", "q", "needs cert"},
	} {
		if _, err := Open(c.address, c.queue); err == nil || !strings.Contains(err.Error(), c.complaint) {
			t.Errorf("%+v: %v", c, err)
		}
	}
}

func TestEmbeddedServerNeedsItsPassword(t *testing.T) {
	server, err := Embed()
	check(t, err)
	defer server.Close()
	if err := open(t, "redis://"+server.server.Addr()).Check(t.Context()); err == nil || !strings.Contains(err.Error(), "NOAUTH") || Passing(err) {
		t.Errorf("without the password: %v", err)
	}
}
