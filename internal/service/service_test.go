package service

import (
	"bytes"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/job"
	"github.com/millrace/millrace/internal/api"
)

func TestAControllerRunsOnlyWhatLiesInItsFolder(t *testing.T) {
	t.Parallel()
	s, ctx := newSite(t, ""), t.Context()
	r := s.controller()
	s.write("outside.yaml", strings.Replace(copyJob, "job: copy", "job: outside", 1))
	check(t, os.Symlink("../outside.yaml", s.path("jobs/link.yaml")))
	check(t, os.Symlink("endless.yaml", s.path("jobs/alias.yml")))
	for _, name := range []string{"../outside.yaml", "../outside", s.path("outside.yaml"), "outside", "jobs/copy.yaml", ".", ""} {
		_, err := r.Launch(ctx, start(name, nil))
		refused(t, err, http.StatusNotFound, "has no job")
	}
	_, err := r.Launch(ctx, start("link", nil))
	refused(t, err, http.StatusBadRequest, "within the folder")
	for _, name := range []string{"alias", "alias.yml", "endless"} {
		if v := must(r.Validate(ctx, api.Check{Job: name, StructureOnly: true})); v.Job != "endless" {
			t.Errorf("%s is %s", name, v.Job)
		}
	}

	// The command line runs any file, which a controller must then not go on with.
	for file, status := range map[string]int{"outside.yaml": http.StatusForbidden, "jobs/link.yaml": http.StatusBadRequest} {
		failed := must(s.commandLine().Run(ctx, start(s.path(file), api.Parameters{"input": "none.csv"})))
		for _, verb := range []api.Verb{api.Restart, api.Rerun} {
			_, err := r.Launch(ctx, api.Launch{Verb: verb, Execution: failed.Execution})
			refused(t, err, status, "folder")
		}
	}
	if all := history(t, r); len(all) != 2 {
		t.Errorf("%+v", all)
	}
}

func TestTheFolderIsReadAsItIsNow(t *testing.T) {
	t.Parallel()
	s := newSite(t, "")
	r := s.controller()
	must(r.Run(t.Context(), start("copy", nil)))
	s.write("jobs/copy.yaml", "job: [")
	s.write("jobs/one.yaml", strings.NewReplacer("endless", "twin", "day: {}", "url: {default: 'postgres://me:tunafish@db/x'}").Replace(endlessJob))
	s.write("jobs/two.yaml", strings.Replace(endlessJob, "endless", "twin", 1))
	jobs := must(r.Jobs(t.Context()))
	if len(jobs) != 4 || jobs[0].Startable || !strings.Contains(jobs[0].Error, "copy.yaml") || jobs[0].Last == nil || strings.Contains(fmt.Sprint(jobs), "tunafish") {
		t.Errorf("%+v", jobs)
	}
	_, err := r.Launch(t.Context(), start("twin", nil))
	refused(t, err, http.StatusBadRequest, "one.yaml, two.yaml")
}

func TestASecretThatAnErrorQuotesIsShownAndStoredNowhere(t *testing.T) {
	t.Parallel()
	s := newSite(t, "")
	var shown bytes.Buffer
	ctx := artifact.WithLogger(t.Context(), slog.New(slog.NewJSONHandler(&shown, &slog.HandlerOptions{Level: slog.LevelDebug})))
	service, file, given := s.commandLine(), s.path("jobs/copy.yaml"), api.Parameters{"password": `tuna"fish`}
	failed := must(service.Run(ctx, start(file, given)))
	if failed.Status != job.Failed || !strings.Contains(failed.ReasonText, "in.csv*****") {
		t.Fatalf("%+v", failed)
	}
	verdict := must(service.Validate(ctx, api.Check{Job: file, Parameters: given}))
	artifact.Logger(prepared{secrets: secrets{"tuna"}}.discreetly(ctx)).With("a", "tuna").WithGroup("g").Info("tuna", "b", fmt.Errorf("a %s", "tuna"))
	fmt.Fprint(&shown, failed, verdict, must(service.Actions(ctx, api.Page{Limit: 10})))
	for _, name := range must(filepath.Glob(s.path("repo.db*"))) {
		shown.Write(must(os.ReadFile(name)))
	}
	if at := strings.Index(shown.String(), "tuna"); at >= 0 {
		t.Errorf("%q", shown.String()[max(at-100, 0):at+4])
	}
}

func TestPagesOfRejectsHoldEachOnce(t *testing.T) {
	t.Parallel()
	s, ctx := newSite(t, ""), t.Context()
	_, step, _ := strings.Cut(copyJob, "steps:")
	s.write("jobs/copy.yaml", copyJob+strings.NewReplacer("step: copy", "step: again\n    partition: {ref: auto, grid-size: 2}", "out$", "again$").Replace(step))
	s.write("in.csv", "id,amount\n"+strings.Repeat("=1+1,bad\n", 6))
	r := s.controller()
	must(r.Run(ctx, start("copy", nil)))
	for _, limit := range []int{1, 3, 5, 12, 1000} {
		seen, count := map[string]bool{}, 0
		for after, more := "", true; more; more = after != "" {
			page := must(r.Rejects(ctx, 1, api.RejectQuery{After: after, Limit: limit}))
			for _, reject := range page.Rejects {
				seen[reject.ID], count = true, count+1
			}
			if after = page.Next; len(page.Rejects) > limit {
				t.Fatalf("a page of %d for a limit of %d", len(page.Rejects), limit)
			}
		}
		if len(seen) != 12 || count != 12 {
			t.Errorf("in pages of %d: %d rejects, of which %d differ", limit, count, len(seen))
		}
	}
	var export bytes.Buffer
	check(t, r.ExportRejects(ctx, 1, &export))
	if strings.Count(export.String(), `"'=1+1,bad"`) != 12 {
		t.Errorf("the formulas are not kept as text:\n%s", &export)
	}
	if mended := must(r.MendFrom(ctx, 1, &export)); mended.Mended != 0 {
		t.Errorf("an export that is unchanged mends %d", mended.Mended)
	}
}

func TestAges(t *testing.T) {
	for text, want := range map[string]time.Duration{"90d": 90 * day, "12h": 12 * time.Hour, "0": 0, "0h30m": 30 * time.Minute, "3m": -1, "-1h": -1, "": -1, "90": -1, "1.5d": -1} {
		if got, err := parseAge(text); (err != nil) != (want < 0) || err == nil && got != want {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
}
