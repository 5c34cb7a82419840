package cli

import (
	"context"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"io"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/millrace/millrace/core/job"
	"github.com/millrace/millrace/internal/console"
)

// serveTLS runs a controller on the working folder until the test ends, and
// returns the flags that reach it.
func serveTLS(t *testing.T) string {
	source := httptest.NewTLSServer(nil)
	source.Close()
	certificate := source.TLS.Certificates[0]
	key, err := x509.MarshalPKCS8PrivateKey(certificate.PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	write(t, "cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Certificate[0]})))
	write(t, "key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))

	t.Setenv(tokenVariable, "")
	said, stdout := io.Pipe()
	p := &program{stdout: stdout, console: console.New(os.Stderr)}
	root := p.masterCommand()
	root.SetArgs(strings.Fields("serve --listen 127.0.0.1:0 --jobs . --repo served.db --tls-cert cert.pem --tls-key key.pem --json --log-level error"))
	ctx, signal := context.WithCancelCause(context.WithoutCancel(t.Context()))
	code := make(chan int, 1)
	go func() { code <- p.execute(ctx, root) }()
	t.Cleanup(func() {
		if signal(job.ErrSignal); <-code != ExitCompleted {
			t.Error("the controller has failed")
		}
	})
	var announced struct{ URL, Token string }
	if err := json.NewDecoder(said).Decode(&announced); err != nil || announced.Token == "" {
		t.Fatalf("it has said %+v: %v", announced, err)
	}
	t.Setenv(tokenVariable, announced.Token)
	return " --server " + announced.URL + " --server-ca cert.pem"
}

// incidental matches what differs from one run to the next: times, spacing, keys and who asked.
var incidental = regexp.MustCompile(`(\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d[.\dZ]*|\b[\d.]+m?s\b|"r\w{6}-|"launchedBy":"[^"]*"| +|.* INFO .*\n`)

func TestACommandDoesTheSameWithAServer(t *testing.T) {
	inFolder(t)
	server := serveTLS(t)
	for _, c := range []struct {
		line string
		code int
		want string
	}{
		{"list --json", ExitCompleted, "[]"},
		{"validate job.yaml input=in.csv", ExitCompleted, "exactly once"},
		{"validate job.yaml --json", ExitMistake, `"valid":false,"reasonCode":"bad-job"`},
		{"run job.yaml inptu=in.csv --json", ExitMistake, `{"reasonCode":"bad-job"`},
		{"run job.yaml input=none.csv", ExitFailed, "none.csv"},
		{"status 1 --watch", ExitFailed, "FAILED"},
		{"suspend 1 --json", ExitRefused, `"reasonCode":"not-running"`},
		{"abandon 1", ExitCompleted, "ABANDONED"},
		{"run job.yaml input=in.csv --json", ExitCompleted, `"messages":[],"totals":{}`},
		{"run job.yaml input=in.csv --json", ExitRefused, `"status":"COMPLETED","exitStatus":"COMPLETED","reasonCode":"already-complete"`},
		{"status 2 --runs", ExitCompleted, "COMPLETED"},
		{"status 9 --json", ExitMistake, `{"reasonCode":"not-found"`},
		{"list --status abandoned --since 2001-01-01", ExitCompleted, "input=none.csv"},
		{"rejects 2 --json", ExitCompleted, "twelve"},
		{"rejects 2 --export rejects.csv", ExitCompleted, ""},
		{"rerun 2 --mended in.csv", ExitMistake, "--mended: in.csv: it is not as"},
		{"plan add copy input={date} --at 2099-01-01T02:30 --zone Asia/Tokyo", ExitCompleted, "input=2099-01-01"},
		{"plan pause 1", ExitCompleted, "paused"},
		{"plan list --json", ExitCompleted, `"paused":true`},
		{"plan firings 1", ExitCompleted, "OUTCOME"},
		{"plan remove 1", ExitCompleted, "never"},
		{"plan resume 1", ExitMistake, "plan 1: not found"},
		{"purge --older-than 0 --json", ExitCompleted, `{"instances":1,"executions":1}`},
		{"run job.yaml input=none.csv --json", ExitRefused, `{"reasonCode":"purged"`},
	} {
		var outputs []string
		for _, where := range []string{"", server} {
			if where == "" && strings.HasPrefix(c.line, "plan add") {
				where = " --jobs ."
			}
			_ = os.Remove("out.csv")
			code, out := master(t, c.line+where)
			if outputs = append(outputs, incidental.ReplaceAllString(out, "")); code != c.code || !strings.Contains(out, c.want) {
				t.Errorf("%s%s: exit code %d, want %d with %q:\n%s", c.line, where, code, c.code, c.want, out)
			}
		}
		if outputs[0] != outputs[1] {
			t.Errorf("%s: here\n%s\nand with a server\n%s", c.line, outputs[0], outputs[1])
		}
	}
	if _, out := master(t, "audit"); !regexp.MustCompile(`command line on .* abandon +copy +1 +done`).MatchString(out) {
		t.Errorf("the audit record:\n%s", out)
	}

	mistaken(t, "list"+strings.TrimSuffix(server, " --server-ca cert.pem"), "--server-ca")
	mistaken(t, "run job.yaml --slaves 2"+server, "--slaves does not go with --server")
	t.Setenv(tokenVariable, "another")
	mistaken(t, "list"+server, "the token is wrong")
}

func mistaken(t *testing.T, line, want string) {
	t.Helper()
	if code, out := master(t, line); code != ExitMistake || !strings.Contains(out, want) {
		t.Errorf("%s: exit code %d, want a mistake with %q:\n%s", line, code, want, out)
	}
}

func TestAControllerRefusesToStartUnsafely(t *testing.T) {
	inFolder(t)
	for flags, want := range map[string]string{
		"--listen :0":                   "plain HTTP",
		"--listen 0.0.0.0:0":            "plain HTTP",
		"--listen 8420":                 "expected an address",
		"--tls-cert cert.pem":           "go together",
		"--tls-cert none --tls-key not": "no such file",
		"--behind-proxy":                "16 characters",
		"--jobs nowhere":                "not a folder",
	} {
		t.Setenv(tokenVariable, "short")
		mistaken(t, "serve "+flags, want)
	}
}

func TestTheSummaryShowsTotalsAndMessages(t *testing.T) {
	inFolder(t)
	text, err := os.ReadFile("job.yaml")
	if err != nil {
		t.Fatal(err)
	}
	write(t, "job.yaml", string(text)+"\n    processor: {ref: expr, totals: {sum: amount}, messages: [{when: amount > 1, text: '\"a large one\"'}]}")
	if _, out := master(t, "run job.yaml input=in.csv"); !strings.Contains(out, "sum    2.50\n") || !strings.Contains(out, "- a large one\n") {
		t.Error(out)
	}
}
