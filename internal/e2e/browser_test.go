//go:build linux

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/millrace/millrace/internal/testserver"
)

// browser is a tab of a headless Chromium. Its test fails if a page logs
// anything, throws, breaks the content security policy or calls another origin.
type browser struct {
	t   *testing.T
	ctx context.Context
}

// openBrowser accepts the failed requests whose message and URL match refusals.
func openBrowser(t *testing.T, origin, refusals string) *browser {
	t.Helper()
	program, err := exec.LookPath("chromium")
	if err != nil {
		testserver.Require(t, &testserver.NotInstalledError{Program: "chromium", Package: "chromium"})
	}
	ctx, closeBrowser := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(program), chromedp.NoSandbox, chromedp.DisableGPU, chromedp.WindowSize(1280, 900),
		chromedp.Flag("disable-background-networking", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-proxy-server", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))...)
	ctx, closeTab := chromedp.NewContext(ctx)
	b := &browser{t: t, ctx: ctx}

	var faults output
	accepted := regexp.MustCompile(refusals)
	t.Cleanup(func() {
		_ = chromedp.Cancel(ctx) // a Chromium that is killed leaves its sockets behind
		closeTab()
		closeBrowser()
		if faults.String() != "" {
			t.Errorf("in the browser:\n%s", &faults)
		}
	})
	b.check(chromedp.Listen(ctx, func(event any) {
		switch e := event.(type) {
		case *network.EventRequestWillBeSent:
			// Chromium's own controls have data: icons.
			if !strings.HasPrefix(e.Request.URL, origin+"/") && !strings.HasPrefix(e.Request.URL, "data:") {
				fmt.Fprintln(&faults, "a request to", e.Request.URL)
			}
		case *log.EventEntryAdded:
			if entry := e.Entry.Text + " " + e.Entry.URL; e.Entry.Level != "verbose" && (e.Entry.Source != "network" || !accepted.MatchString(entry)) {
				fmt.Fprintln(&faults, entry)
			}
		case *runtime.EventExceptionThrown:
			fmt.Fprintln(&faults, &chromedp.ExceptionError{ExceptionDetails: e.ExceptionDetails})
		case *runtime.EventConsoleAPICalled:
			fmt.Fprintln(&faults, "a call of console."+e.Type)
		}
	}))
	b.do(chromedp.Navigate(origin + "/"))
	return b
}

func (b *browser) check(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

func (b *browser) do(actions ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	b.check(chromedp.Do(b.ctx, actions...))
}

// pageHelpers find things as a user does: by their names, and in the dialog if one is open.
const pageHelpers = `
const firstText = (e) => document.createTreeWalker(e, NodeFilter.SHOW_TEXT).nextNode()?.data;
const nameOf = (e) => (e.ariaLabel ?? (e.labels?.[0] && firstText(e.labels[0])) ?? e.textContent).trim();
const all = (selector) => [...(document.querySelector("dialog[open]") ?? document).querySelectorAll(selector)];
const named = (selector, name) => all(selector).find((e) => nameOf(e) === name);
const text = (selector) => [...document.querySelectorAll(selector)].map((e) => e.innerText ?? e.textContent).join("\n");
const pause = (ms) => new Promise((done) => setTimeout(done, ms));
`

// evaluate returns the value of a script's expression, in which $ holds the arguments.
func evaluate[T any](b *browser, expression string, args ...string) T {
	b.t.Helper()
	list, err := json.Marshal(args)
	b.check(err)
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](fmt.Sprintf("(async ($) => {%s return %s})(%s)", pageHelpers, expression, list), chromedp.EvalAwaitPromise))
	b.check(err)
	return value
}

// until waits for an expression to be true.
func (b *browser) until(condition string, args ...string) {
	b.t.Helper()
	wait := fmt.Sprintf(`(async () => {
		for (const end = Date.now() + %d; Date.now() < end; await pause(40)) if (%s) return true;
		return false;
	})()`, patience.Milliseconds()/2, condition)
	if !evaluate[bool](b, wait, args...) {
		b.t.Fatalf("waited in vain for %s with %q; the page says:\n%s", condition, args, evaluate[string](b, `text("body")`))
	}
}

// see waits until each text is in the elements of a selector.
func (b *browser) see(selector string, texts ...string) {
	b.t.Helper()
	b.until(`$.slice(1).every((wanted) => text($[0]).includes(wanted))`, append([]string{selector}, texts...)...)
}

func (b *browser) visit(fragment string) {
	b.t.Helper()
	evaluate[string](b, `location.hash = $[0]`, fragment)
}

// press clicks a button or link, once it is there.
func (b *browser) press(name string) {
	b.t.Helper()
	b.until(`((e) => e && !e.click())(named("button, a[href]", $[0]))`, name)
}

// confirm presses a button of the dialog, and waits until that has closed.
func (b *browser) confirm(name string) {
	b.t.Helper()
	b.until(`document.querySelector("dialog[open]")`)
	b.press(name)
	b.until(`!document.querySelector("dialog")`)
}

// fill replaces what a field holds.
func (b *browser) fill(label, value string) {
	b.t.Helper()
	b.until(`((e) => e && (e.focus(), e.value = $[1], e.dispatchEvent(new Event("change", {bubbles: true}))))(named("input, textarea, select", $[0]))`, label, value)
}

func (b *browser) keys(keys string) {
	b.t.Helper()
	b.do(chromedp.KeyEvent(keys))
}

func (b *browser) awaitFocus(name string) {
	b.t.Helper()
	b.until(`nameOf(document.activeElement) === $[0]`, name)
}

// tabTo presses Tab until a control has the focus, and shows it.
func (b *browser) tabTo(name string) {
	b.t.Helper()
	b.until(`named("a, button, input, select", $[0])`, name)
	for range 60 {
		if evaluate[bool](b, `nameOf(document.activeElement) === $[0] && getComputedStyle(document.activeElement).outlineStyle !== "none"`, name) {
			return
		}
		b.keys(kb.Tab)
	}
	b.t.Fatalf("the Tab key does not reach %q", name)
}

// audit checks the page as it stands for what would fail a phone or a screen reader.
func (b *browser) audit() {
	b.t.Helper()
	faults := evaluate[[]string](b, `[
		...[document.documentElement, ...document.querySelectorAll("dialog")].filter((e) => e.scrollWidth > e.clientWidth).map((e) => e.localName + " scrolls sideways"),
		...all("a, button, input, select, textarea, progress, nav").filter((e) => !nameOf(e)).map((e) => "no name: " + e.outerHTML),
		...all(".badge").filter((e) => !e.innerText || !e.querySelector("svg")).map((e) => "colour alone: " + e.outerHTML),
		...all("[id]").filter((e) => document.getElementById(e.id) !== e).map((e) => "a second " + e.id),
		...(document.querySelectorAll("main h1").length === 1 ? [] : ["not one heading"]),
	].map((fault) => location.hash + ": " + fault)`)
	for _, fault := range faults {
		b.t.Error(fault)
	}
}
