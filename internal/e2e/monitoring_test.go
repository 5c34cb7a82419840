//go:build linux

package e2e

import (
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	collected "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	otlp "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"
)

// collector takes spans as an OpenTelemetry collector does.
type collector struct {
	mu    sync.Mutex
	spans map[string]*otlp.Span
}

func (c *collector) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var request collected.ExportTraceServiceRequest
	if body, err := io.ReadAll(r.Body); err != nil || r.URL.Path != "/v1/traces" || proto.Unmarshal(body, &request) != nil {
		w.WriteHeader(http.StatusBadRequest)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, resource := range request.ResourceSpans {
		for _, scope := range resource.ScopeSpans {
			for _, span := range scope.Spans {
				c.spans[string(span.SpanId)] = span
			}
		}
	}
}

// lineages names each span with those above it, and the trace and parent of the topmost.
func (c *collector) lineages() (all []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, span := range c.spans {
		lineage := span.Name
		for ; c.spans[string(span.ParentSpanId)] != nil; lineage = span.Name + " > " + lineage {
			span = c.spans[string(span.ParentSpanId)]
		}
		all = append(all, fmt.Sprintf("00-%s-%s-01 > %s", hex.EncodeToString(span.TraceId), hex.EncodeToString(span.ParentSpanId), lineage))
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// scrape returns the status and body of a path on the process's --metrics address.
func (p *process) scrape(path string) string {
	p.t.Helper()
	address := regexp.MustCompile(`127\.0\.0\.1:\d+`).FindString(strings.SplitN(p.awaitLog("serving metrics").stderr.String(), "serving metrics", 2)[1])
	response, err := http.Get("http://" + address + path)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body) // a short one fails the test
	return response.Status + "\n" + string(body)
}

func (p *process) awaitScrape(path, text string) {
	p.t.Helper()
	eventually(p.t, fmt.Sprintf("%q in %s", text, path), func() bool { return strings.Contains(p.scrape(path), text) })
}

func TestAJobShowsInMetricsTheRosterAndOneTrace(t *testing.T) {
	each(t, remoteModes, []target{toFile}, func(t *testing.T, w *world) {
		const caller = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
		spans := &collector{spans: map[string]*otlp.Span{}}
		server := httptest.NewServer(spans)
		defer server.Close()
		w.usePlugins()
		w.env = append(w.env, "MILLRACE_METRICS=127.0.0.1:0", "MILLRACE_TRACES="+server.URL, "TRACEPARENT="+caller)
		w.generate(1000)
		w.job("traps: {at: 1000, do: wait, sprung: held, off: free}", "chunk: 100")

		master := w.run()
		eventually(t, "the status to say what it waits for", func() bool {
			status := w.command("status", "1")
			return status.wait() == 0 && strings.Contains(status.stdout.String(), `"waiting":"slaves"`)
		})
		slave := w.startSlave("--concurrency", "3")
		w.await("held")
		slave.awaitScrape("/readyz", "200 OK")
		slave.awaitScrape("/metrics", "millrace_slave_busy 1\n")
		slave.awaitScrape("/metrics", `millrace_tasks_total{job_name="ledger",reason="",status="COMPLETED",step="convert"}`)
		master.awaitScrape("/metrics", `millrace_executions_running{job_name="ledger",step=""} 1`)
		eventually(t, "the master to count the slave's records", func() bool {
			return regexp.MustCompile(`millrace_records_total{job_name="ledger",outcome="read",step="convert"} [89]\d\d\n`).MatchString(master.scrape("/metrics"))
		})
		eventually(t, "the roster to show the slave's load", func() bool {
			return strings.Contains(w.command("slaves").expect(0, `"processor probe"`).stdout.String(), `"concurrency":3,"busy":1,`)
		})

		w.write("free", "")
		w.verify(master)
		slave.signal(syscall.SIGTERM)
		slave.expect(0)
		w.command("slaves").expect(0, "[]")
		way := "lane > chunk > task"
		if w.mode.partitioned {
			way = "task > lane > chunk"
		}
		if want := caller + " > execution ledger > step convert > " + way + " > plugin_call ProcessorProcess"; !slices.Contains(spans.lineages(), want) {
			t.Errorf("no span is %s, among\n%s", want, strings.Join(spans.lineages(), "\n"))
		}
	})
}

func TestASlaveWithoutRedisIsAliveButNotReady(t *testing.T) {
	w := newWorld(t, remoteChunks, toFile)
	slave := w.startSlave("--metrics", "127.0.0.1:0")
	slave.awaitScrape("/readyz", "200 OK")
	w.redis.Kill()
	slave.awaitScrape("/readyz", "503 Service Unavailable\nwaiting for Redis")
	slave.awaitScrape("/healthz", "200 OK")
}
