//go:build linux

package e2e

import (
	"testing"

	"github.com/chromedp/chromedp"
)

func TestTheConsoleTakesARemoteJobThroughAFailureToItsEnd(t *testing.T) {
	w := newWorld(t, remoteChunks, toFile)
	w.generate(2000)
	w.insert(1200, "9001,0000000001,2026-01-02,twelve,usd,a")
	w.insert(1800, "9002,0000000002,someday,1.00,usd,b")
	w.job("traps: [{at: 1001, do: wait, off: gate}]", "chunk: 100", "throttle-limit: 1", `skip: {limit: "${skips}", include: parse}`)
	c := openConsole(w, notSignedIn)

	c.signIn("not the token")
	c.see(".outcome", "That did not work")
	c.signIn(consoleToken)
	c.press("Start ledger")
	c.fill("skips", "1")
	c.press("Check")
	c.see(".outcome", "The job is valid")
	c.confirm("Start")
	c.see("h1", "ledger #1")
	c.see(".callout", "Waiting for slaves")

	c.press("See the slaves")
	c.see("main", "No slave is connected")
	w.startSlave("--concurrency", "3")
	c.see("tbody", "Working", "1 of 3", "probe")
	c.visit("/runs/1")
	c.see(".counts", "Read\n1,000")
	c.see(".flow .node", "convert", "Running")
	c.until(`all(".steps progress").some((bar) => bar.value > 0.3 && bar.value < 0.7)`)
	c.press("Suspend")
	c.see(runStatus, "Suspended")
	w.write("gate", "")
	c.press("Resume")

	c.see(runStatus, "Failed")
	c.see(".callout", "Failed in step convert", "skip limit of 1", "someday", "raise the skip limit")
	c.press("Read the rejects")
	c.see(".rejects", "in.csv:", "9001,0000000001,2026-01-02,twelve,usd,a")

	c.press("Restart")
	c.fill("skips", "2")
	c.confirm("Restart")
	c.see("h1", "ledger #2")
	c.see(runStatus, "Completed")
	c.see(".counts", "Read\n2,002", "Skipped\n2")
	same(t, w.result(), w.want)

	c.visit("/runs/1")
	c.see(".callout", "not the instance's last run")
	c.until(`all(".heading button").length === 0`)
	c.press("History")
	c.see("tbody", "ledger #1", "ledger #2")
	c.fill("Status", "FAILED")
	c.until(`location.hash === "#/history?status=FAILED" && all("tbody tr").length === 1`)
	c.do(chromedp.Reload())
	c.until(`named("select", "Status")?.value === "FAILED" && text("tbody").includes("ledger #1")`)
	c.press("Actions")
	c.see("tbody", "night shift", "Suspend", "Resume", "Restart")
}
