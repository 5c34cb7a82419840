package controller

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/millrace/millrace/core/job"
	"github.com/millrace/millrace/internal/api"
)

// lossy returns a client whose first launch arrives and gets no answer. lost is called then.
func lossy(s *site, lost func()) *Client {
	var launches atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get(keyHeader) != "" && launches.Add(1) == 1 {
			s.ServeHTTP(httptest.NewRecorder(), r)
			lost()
			panic(http.ErrAbortHandler)
		}
		s.ServeHTTP(w, r)
	}))
	s.t.Cleanup(server.Close)
	return must(NewClient(ClientConfig{URL: server.URL, Token: token, Patience: time.Minute}))
}

func TestALostAnswerNeitherRepeatsNorLosesAJob(t *testing.T) {
	s := newSite(t)
	for i, fresh := range []bool{false, true} {
		// By the time of the repeat, the job has completed.
		client := lossy(s, func() {
			_, _ = api.Follow(t.Context(), s.service, api.Summary{Execution: int64(i + 1), Status: job.Started}, func(api.Summary) bool { return false })
		})
		summary := must(client.Run(t.Context(), api.Launch{Verb: api.Start, Job: "copy", New: fresh}))
		if all := must(client.Executions(t.Context(), api.Query{Page: api.Page{Limit: 5000}})); summary.Status != job.Completed || len(all) != i+1 {
			t.Errorf("%+v, of %d executions", summary, len(all))
		}
	}
}

func TestASignalWhileTheAnswerIsLostStillStopsTheJob(t *testing.T) {
	s := newSite(t)
	ctx, signal := context.WithCancelCause(t.Context())
	summary := must(lossy(s, func() { signal(job.ErrSignal) }).Run(ctx, api.Launch{Verb: api.Start, Job: "endless"}))
	if summary.ReasonCode != job.ReasonStopRequest || !summary.Over() {
		t.Errorf("%+v", summary)
	}
}

func TestAClientSaysWhyItCannotReachAController(t *testing.T) {
	for _, address := range []string{"localhost:8420", "ftp://localhost", "https://me:secret@localhost", "http://batch.test"} {
		if _, err := NewClient(ClientConfig{URL: address}); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: %v", address, err)
		}
	}
	other, gone := httptest.NewServer(text("hello")), httptest.NewServer(nil)
	defer other.Close()
	gone.Close()
	for address, want := range map[string]string{other.URL: api.ReasonBadRequest, gone.URL: api.ReasonUnreachable} {
		_, err := must(NewClient(ClientConfig{URL: address})).Run(t.Context(), api.Launch{Verb: api.Start, Job: "copy"})
		if err == nil || api.ProblemOf(err).ReasonCode != want || strings.Contains(err.Error(), "may have started") {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
