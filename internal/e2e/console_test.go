//go:build linux

package e2e

import (
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

const (
	consoleToken     = "the-operators-token-of-this-test"
	consoleReadToken = "the-read-only-token-of-this-test"

	// notSignedIn is how the page learns that it must ask for a token.
	notSignedIn = `status of 401`
	runStatus   = ".heading .badge"
)

// console is a world with the plain binaries, a controller and a browser on it.
type console struct {
	*world
	*browser
	controller controller
}

// openConsole serves the world's job.yaml. See [openBrowser] for refusals.
func openConsole(w *world, refusals string) *console {
	w.t.Helper()
	w.usePlugins()
	w.env = append(w.env, "MILLRACE_TOKEN="+consoleToken, "MILLRACE_READ_TOKEN="+consoleReadToken)
	served := w.serve()
	return &console{world: w, controller: served, browser: openBrowser(w.t, "http://"+served.addr, refusals)}
}

func (c *console) signIn(token string) {
	c.world.t.Helper()
	c.fill("Token", token)
	c.fill("Your name", "night shift")
	c.press("Sign in")
}

func TestTheConsoleShowsMarkupAsTextAndFitsAPhone(t *testing.T) {
	const markup = `<img src=x onerror=alert(1)><b>bold</b>`
	long := markup + strings.Repeat("W", 120)
	w := newWorld(t, localPartitions, toFile)
	w.generate(200)
	w.insert(100, "9001,0000000001,2026-01-02,"+markup+",usd,"+long)
	w.job("", "skip: {limit: 5, include: parse}", `properties: {note: "${note}"}`)
	c := openConsole(w, notSignedIn+"|status of 409|status of 404")
	c.do(chromedp.EmulateViewport(375, 700))
	look := func(selector string, texts ...string) {
		t.Helper()
		c.see(selector, texts...)
		c.audit()
		if n := evaluate[int](c.browser, `document.querySelectorAll('b, img[src="x"]').length`); n > 0 {
			t.Errorf("%s has made %d elements of markup", selector, n)
		}
	}
	look("h1", "Sign in")
	c.signIn(consoleToken)

	c.press("Start ledger")
	c.fill("note", long)
	c.confirm("Start")
	look(runStatus, "Completed")
	look(".facts", long)
	c.press("Jobs")
	c.press("Start ledger")
	c.fill("note", long)
	c.press("Start")
	look(".outcome", "That did not work", "Open run #1")
	c.press("Cancel")

	c.press("Plans")
	look("main", "Nothing is planned")
	c.press("Plan a job")
	c.fill("Cron", "30 2 29 2 *")
	c.fill("Time zone", "Asia/Tokyo")
	c.fill("note", long+"{date}")
	c.press("Check")
	look(".outcome", "29 Feb", "02:30", long, "-02-29")
	c.confirm("Add plan")
	c.press("Pause plan 1 of ledger")
	look("tbody", "Paused")

	pages := map[string]string{
		"/": "All jobs", "/history": long, "/runs/1": long, "/runs/1/rejects": long, "/runs/1/partitions?index=2": "Ran on",
		"/plans": long, "/plans/1": "Next firings", "/slaves": "No slave is connected", "/actions": "night shift", "/runs/99": "Not found",
	}
	c.press("Sign out")
	c.signIn(consoleReadToken)
	c.see(".account", "Read-only")
	for page, text := range pages {
		c.visit("/nowhere")
		c.see("main", "no page at this address")
		c.visit(page)
		look("main", text)
		if buttons := evaluate[string](c.browser, `text("main button")`); buttons != "" {
			t.Errorf("%s offers a reader %q", page, buttons)
		}
	}
	c.press("Sign out")
	c.signIn(consoleToken)
	c.see(".account", "night shift")

	c.visit("/runs/1/rejects")
	look(".rejects p", "<img src=x onerror")
	export := evaluate[string](c.browser, `fetch(named("a", "Export CSV").href).then((response) => response.text())`)
	w.write("mended.csv", strings.Replace(export, "2026-01-02,"+markup, "2026-01-02,twelve", 1))
	c.press("Import mended")
	c.do(chromedp.SetUploadFiles(chromedp.CSS("dialog input"), []string{w.path("mended.csv")}))
	c.confirm("Import")
	c.see(".rejects pre", "2026-01-02,twelve")
	c.press("Mend " + evaluate[string](c.browser, `text(".rejects h2")`))
	c.fill("Record", "9001,0000000001,2026-01-02,12.00,usd,mended")
	c.audit()
	c.confirm("Save")
	c.press("Rerun rejects")
	c.confirm("Rerun")
	c.see("h1", "ledger #2")
	c.see(runStatus, "Completed")
	if got := w.read("out.rerun1.csv"); !strings.HasSuffix(got, "\n9001,0000000001,2026-01-02,12.00,USD,0.18,mended\n") {
		t.Errorf("the rerun has written %q", got)
	}

	c.visit("/plans")
	c.press("Remove plan 1 of ledger")
	c.confirm("Remove")
	c.see("main", "Nothing is planned")
}

func TestTheConsoleDrawsAFlowAndFindsAFailedPartition(t *testing.T) {
	w := newWorld(t, sequential, toFile)
	w.write("job.yaml", `
job: branches
steps:
  - step: first
    batchlet: {ref: command, args: ["true"]}
  - decision: review
    decider: {ref: value, value: GO}
    transitions: [{on: HOLD, action: stop}, {on: SKIP, next: last}, {on: GO, next: both}]
  - split: both
    flows:
      - flow: left
        steps: [{step: quick, batchlet: {ref: command, args: ["true"]}}]
      - flow: right
        steps:
          - step: sweep
            throttle-limit: 1
            partition: {ref: range, from: 0, to: 999, grid-size: 1000}
            batchlet: {ref: command, args: [test, "${partition.from}", "!=", "205"]}
  - step: last
    batchlet: {ref: command, args: ["true"]}
`)
	w.run().expect(1)
	c := openConsole(w, notSignedIn)
	c.signIn(consoleReadToken)
	c.see(".runs", "Failed", "exit status 1")
	c.press("branches #1")
	c.see(".flow .drawing", "split both", "flow left", "quick: Completed", "sweep: Failed", "last: Not run", "HOLD", "Job stops")
	c.see(".flow .unseen", "On SKIP: last", "On HOLD: Job stops")
	c.until(`all(".node .body, .ending rect").map((e) => e.getBoundingClientRect()).every((a, i, boxes) =>
		boxes.length === 6 && boxes.slice(0, i).every((b) => a.right < b.left || b.right < a.left || a.bottom < b.top || b.bottom < a.top))`)

	c.press("205 of 1,000 partitions")
	c.press("Next not completed")
	c.see(".chosen", "Number\n205", "Failed", "exit status 1")
	c.press("Next")
	c.see(".legend", "Numbers 400 to 599")
	c.fill("Go to number", "999")
	c.press("Go")
	c.see(".chosen", "Number\n999", "It has not run yet")
	c.until(`all(".cell").length === 200`)
}

func TestTheConsoleWorksByKeyboardAndLeavesItsUserAlone(t *testing.T) {
	w := newWorld(t, localPartitions, toFile)
	w.generate(1000)
	w.job(`traps: [{at: 500, do: wait, off: "${gate}"}]`, "chunk: 50")
	c := openConsole(w, notSignedIn+"|ERR_CONNECTION_|ERR_EMPTY_RESPONSE|ERR_SOCKET_")
	enter := func(name string) {
		t.Helper()
		c.tabTo(name)
		c.keys(kb.Enter)
	}
	c.awaitFocus("Your name")
	c.keys(kb.Tab + consoleToken + kb.Enter)
	c.awaitFocus("Jobs")
	enter("Start ledger")
	c.awaitFocus("gate")
	c.keys(kb.Escape)
	c.awaitFocus("Start ledger")
	c.keys(kb.Enter)
	c.awaitFocus("gate")
	c.keys("gate" + kb.Enter)
	c.awaitFocus("ledger #1")

	enter("4 of 5 partitions")
	c.see(".legend", "Running", "Completed")
	c.tabTo(evaluate[string](c.browser, `nameOf(all(".cell")[0])`))
	c.keys(kb.ArrowRight + kb.ArrowRight + kb.Enter)
	c.see(".chosen", "in.csv#3", "the master")

	// The job ends under a focus and a selection.
	evaluate[bool](c.browser, `(getSelection().selectAllChildren(all("h1")[0]), true)`)
	w.write("gate", "")
	c.see(runStatus, "Completed")
	c.until(`document.activeElement === all(".cell")[2] && String(getSelection()) === "ledger #1"`)

	// The controller dies and comes back under a half-filled form.
	enter("Jobs")
	enter("Start ledger")
	c.awaitFocus("gate")
	c.keys("shut")
	c.controller.kill()
	c.see("#connection", "Connection lost")
	w.serve("--listen", c.controller.addr)
	c.until(`text("#connection") === "" && document.activeElement.value === "shut"`)
	c.keys(kb.Enter)
	c.awaitFocus("ledger #2")

	for _, verb := range []string{"Stop", "Abandon"} {
		enter(verb)
		c.awaitFocus("Cancel")
		enter(verb)
		c.until(`!document.querySelector("dialog")`)
	}
	c.see(runStatus, "Abandoned")
	c.see("#spoken", "ledger #2: Abandoned")

	// A timer of the page fires after the poll's own, which is shorter.
	enter("Slaves")
	c.awaitFocus("Slaves")
	calls := evaluate[[]int](c.browser, `(async () => {
		let [hidden, calls] = [true, 0];
		const call = fetch;
		window.fetch = (...args) => (calls++, call(...args));
		Object.defineProperty(document, "hidden", {get: () => hidden});
		await pause(2100);
		const whileHidden = calls;
		hidden = false;
		document.dispatchEvent(new Event("visibilitychange"));
		await pause(0);
		return [whileHidden, calls];
	})()`)
	if calls[0] != 0 || calls[1] != 1 {
		t.Errorf("%d calls while hidden and %d once shown, want 0 and 1", calls[0], calls[1])
	}
}
