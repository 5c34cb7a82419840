package controller

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/millrace/millrace/core/job"
	"github.com/millrace/millrace/internal/api"
)

func TestTheRoutesAreThoseOfTheOpenAPIFile(t *testing.T) {
	check(t, spec().Validate(t.Context()))
	described, served := map[string]string{}, map[string]string{}
	for path, item := range spec().Paths.Map() {
		for method, operation := range item.Operations() {
			var query []string
			for _, p := range operation.Parameters {
				if p.Value.In == "query" {
					query = append(query, p.Value.Name)
				}
			}
			described[method+" "+path] = fmt.Sprint(query, " open: ", operation.Security != nil)
		}
	}
	for _, r := range (&Server{service: newSite(t).service}).routes() {
		served[r.pattern] = fmt.Sprint(slices.DeleteFunc(r.query, func(name string) bool { return name == anyQuery }), " open: ", r.access == anyone)
	}
	if diff := cmp.Diff(described, served); diff != "" {
		t.Errorf("-described +served:\n%s", diff)
	}
}

func TestEveryRouteAnswersAsDescribed(t *testing.T) {
	s := newSite(t)
	ok := func(line string, texts ...string) {
		t.Helper()
		contains(t, s.expect(http.StatusOK, line), texts...)
	}
	ok("GET /healthz?ready=true")
	ok("GET /metrics", "millrace_up")
	ok("GET openapi.yaml", "Millrace controller")
	ok(`POST session {"token": "`+token+`", "name": "night shift"}`, `"operator"`)
	ok("GET session")
	s.expect(http.StatusNoContent, "DELETE session")
	ok("GET slaves", "score")
	ok("GET executions", "[]")
	ok("POST jobs/copy/validate", "exactly once")

	failed := s.await(s.expect(http.StatusAccepted, `POST executions {"job": "copy", "parameters": {"input": "none.csv", "n": 1.10}}`))
	if failed.Status != job.Failed || failed.Parameters["n"] != "1.10" {
		t.Fatalf("%+v", failed)
	}
	s.await(s.expect(http.StatusAccepted, `POST executions/1/restart {"parameters": {"input": "in.csv"}}`))
	ok("GET executions/2", `"totals":{"sum":"2.60"}`, `"messages":[{"text":"large"}]`, `"skipped":1`)
	contains(t, s.expect(http.StatusConflict, "POST executions/1/restart"), job.RefusedComplete, `"last":{"execution":2`)
	ok("GET jobs", `"description":"The file."`, `"startable":false`, `"last":{"execution":2`)
	ok("GET executions/2/flow", `"end":"COMPLETED"`)
	ok("GET executions/2/samples", `"read":3`)
	ok("GET executions/2/partitions?step=copy", `"index":0`)
	ok("GET executions/2/runs?step=copy", `"index":0`)
	ok("GET executions/2/runs?step=copy&partition=0", `"execution":2`)
	ok("GET executions/2/runs?step=copy&partition=9", "[]")

	id := decode[api.RejectPage](s.expect(http.StatusOK, "GET executions/1/rejects?limit=5")).Rejects[0].ID
	ok(`PATCH executions/2/rejects {"`+id+`": "2,eleven"}`, `"mended":1`)
	export := strings.Replace(s.expect(http.StatusOK, "GET executions/2/rejects.csv").Body.String(), "2,eleven", "2,12", 1)
	contains(t, s.expect(http.StatusOK, "PATCH executions/2/rejects "+export, "Content-Type: text/csv"), `"mended":1`)
	if rerun := s.await(s.expect(http.StatusAccepted, "POST executions/2/rerun")); rerun.Written != 3 || rerun.Totals["sum"] != "14.60" {
		t.Errorf("%+v", rerun)
	}

	s.expect(http.StatusAccepted, `POST executions {"job": "endless"}`)
	contains(t, s.expect(http.StatusConflict, `POST executions {"job": "endless"}`), job.RefusedRunning)
	contains(t, s.expect(http.StatusAccepted, "POST executions/4/suspend"), `"SUSPEND`)
	contains(t, s.expect(http.StatusAccepted, "POST executions/4/resume"), `"STARTED"`)
	for query, want := range map[string]string{
		"": "[4 3 2 1]", "running=true": "[4]", "job=copy&limit=2": "[3 2]", "before=3&instance=1": "[2 1]", "status=FAILED": "[1]",
		"since=2999-01-01T00:00:00Z": "[]", "until=2999-01-01T00:00:00%2B01:00&limit=1": "[4]",
	} {
		var got []int64
		for _, e := range decode[[]api.Summary](s.expect(http.StatusOK, "GET executions?"+query)) {
			got = append(got, e.Execution)
		}
		if fmt.Sprint(got) != want {
			t.Errorf("%s: got %v, want %s", query, got, want)
		}
	}
	s.await(s.expect(http.StatusAccepted, "POST executions/4/stop"))
	ok("POST executions/4/abandon", "ABANDONED")

	ok(`POST plans {"job": "copy", "cron": "@daily", "zone": "Asia/Tokyo", "parameters": {"n": "{date}"}}`, `"id":1`, `"missed":"all"`)
	ok("POST plans/1/pause", `"paused":true`)
	ok("POST plans/1/resume", `"paused":false`)
	ok("GET plans", "Asia/Tokyo")
	ok("GET plans/1/firings", "[]")
	ok("DELETE plans/1")
	ok(`POST purge {"olderThan": "1d", "dryRun": true}`, `"executions":0`)
	ok(`POST purge {"olderThan": "0", "job": "copy"}`, `"executions":3`)

	var actions []string
	for _, a := range slices.Backward(decode[[]api.Action](s.expect(http.StatusOK, "GET audit"))) {
		actions = append(actions, strings.TrimSuffix(a.Action+" "+a.Outcome, " done"))
	}
	if got, want := strings.Join(actions, ", "), "sign in, run, restart, restart refused, mend, mend, rerun, run, run refused, "+
		"suspend, resume, stop, abandon, plan add, plan pause, plan resume, plan remove, purge"; got != want {
		t.Errorf("the audit record has\n%s, want\n%s", got, want)
	}
	for _, r := range s.routes() {
		if !s.succeeded[r.pattern] {
			t.Errorf("%s has not been tried", r.pattern)
		}
	}
}

func TestBadRequestsNameTheCauseAndChangeNothing(t *testing.T) {
	s := newSite(t)
	s.await(s.expect(http.StatusAccepted, `POST executions {"job": "copy"}`))
	state := func() string {
		return s.expect(http.StatusOK, "GET executions").Body.String() + s.expect(http.StatusOK, "GET audit").Body.String() +
			s.expect(http.StatusOK, "GET executions/1/rejects").Body.String()
	}
	before := state()
	for _, c := range []struct {
		status      int
		line, cause string
	}{
		{400, `POST executions`, "name the job"},
		{400, `POST executions {"job": "copy"`, "not valid JSON"},
		{400, `POST executions {"job": "copy"} {}`, "not valid JSON"},
		{400, `POST executions []`, "a JSON object"},
		{400, `POST executions {"job": 1}`, "job: expected a string"},
		{400, `POST executions {"job": "copy", "job": "endless"}`, "twice"},
		{400, `POST executions {"job": "copy", "parameters": {"n": "1", "n": "2"}}`, "twice"},
		{400, `POST executions {"job": "copy", "params": {}}`, `unknown key \"params\"`},
		{400, `POST executions {"job": "copy", "parameters": {"n": null}}`, "text, numbers"},
		{400, `POST executions {"job": "copy", "parameters": ["n"]}`, "text, numbers"},
		{400, `POST executions {"job": "copy", "parameters": {"inptu": "x"}}`, "did you mean"},
		{400, `POST executions {"job": "broken"}`, "broken.yaml"},
		{404, `POST executions {"job": "cpy"}`, "did you mean"},
		{413, `POST executions {"job": "` + strings.Repeat("x", maxBodyBytes) + `"}`, "1024 KiB"},
		{400, `POST executions?new=true {"job": "copy"}`, "unknown query"},
		{400, "GET executions?limit=0", "from 1 to"},
		{400, "GET executions?limit=1&limit=2", "twice"},
		{400, "GET executions?job=%00", "not text"},
		{400, "GET executions?status=DONE", "COMPLETED"},
		{400, "GET executions?since=today", "since: expected"},
		{400, "GET executions/one", "a number"},
		{400, "POST executions/one/restart", "a number"},
		{404, "GET executions/9", "execution 9"},
		{404, "GET executions/9/rejects.csv", "execution 9"},
		{404, "POST executions/9/stop", "execution 9"},
		{400, "GET executions/1/partitions", "name the step"},
		{404, "GET executions/1/runs?step=none", "none"},
		{400, "GET executions/1/rejects?after=x", "page before"},
		{400, "GET executions/1/rejects?after=1:x", "page before"},
		{400, `PATCH executions/1/rejects {"r1": "x"}`, "none of the rejects"},
		{400, "POST purge {}", "an age"},
		{404, "DELETE plans/1", "plan 1"},
		{404, "GET nothing", "no such path"},
		{405, "DELETE executions/1", "takes GET"},
	} {
		contains(t, s.expect(c.status, c.line), c.cause)
	}
	contains(t, s.expect(400, "PATCH executions/1/rejects a,b\n1,2\n", "Content-Type: text/csv"), "--export")
	if after := state(); after != before {
		t.Errorf("before: %s\nafter: %s", before, after)
	}
}
