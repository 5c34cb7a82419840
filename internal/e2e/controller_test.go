//go:build linux

package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

// controller is `master serve` on the world's folder.
type controller struct {
	*process
	addr string
}

func (w *world) serve(args ...string) controller {
	w.t.Helper()
	c := controller{process: w.command(append([]string{"serve", "--listen", "127.0.0.1:0", "--jobs", "."}, args...)...)}
	var said struct{ URL string }
	eventually(w.t, "a controller's address", func() bool { return json.Unmarshal([]byte(c.stdout.String()), &said) == nil || c.hasEnded() })
	c.addr = strings.TrimPrefix(said.URL, "http://")
	return c
}

// controlledWorld has a job that rests at an entry until the file go exists.
func controlledWorld(t *testing.T, m mode) *world {
	t.Parallel()
	w := bareWorld(t, m, toFile)
	w.env = append(w.env, "MILLRACE_TOKEN=the-token")
	w.generate(600)
	w.job("traps: [{at: 300, do: wait, sprung: sprung, off: go}]", "chunk: 50")
	return w
}

// statuses returns those of all executions, oldest first.
func (w *world) statuses() string {
	var all []string
	for _, s := range slices.Backward(decode[[]summary](w.command("list").expect(0))) {
		all = append(all, strings.TrimSpace(s.Status+" "+s.ReasonCode))
	}
	return strings.Join(all, ", ")
}

func TestAClientFollowsItsJobFromADeadControllerToAnother(t *testing.T) {
	w := controlledWorld(t, sequential)
	w.env = append(w.env, "MILLRACE_REPO="+postgres.Database(t))
	a, b := w.serve(), w.serve()
	balancer := newProxy(t, "127.0.0.1", a.addr)
	client := w.run("--server", "http://"+balancer.addr())
	w.await("sprung")
	again := w.run("--server", "http://"+b.addr).awaitLog("running already")
	watcher := w.command("status", "1", "--watch")

	balancer.upstream.Store(b.addr)
	a.kill()
	w.write("go", "")
	for _, follower := range []*process{client, again, watcher} {
		w.verify(follower)
	}
	w.run("--server", "http://"+b.addr).expect(5, "already-complete")
	same(t, w.statuses(), "FAILED owner-died, COMPLETED")
}

func TestAClientRidesOutTheRestartOfItsController(t *testing.T) {
	w := controlledWorld(t, remotePartitions)
	first := w.serve("--slaves", "1")
	network := newProxy(t, "127.0.0.1", first.addr)
	client := w.run("--server", "http://"+network.addr())
	w.await("sprung")
	first.signal(syscall.SIGTERM)
	first.expect(0, "draining")
	client.awaitLog("waiting for the controller")

	w.write("go", "")
	network.upstream.Store(w.serve("--slaves", "1").addr)
	w.verify(client)
	same(t, w.statuses(), "STOPPED stop-signal, COMPLETED")
}

func TestAJobOnAControllerIsSuspendedResumedAndStoppedByASignalToItsClient(t *testing.T) {
	w := controlledWorld(t, sequential)
	w.job("pace: 1s", "chunk: 1")
	server := "--server=http://" + w.serve().addr
	client := w.run(server).awaitLog("started")
	w.command("suspend", "1", server).expect(0, `"status":"SUSPENDED"`)
	w.command("resume", "1").expect(0, `"status":"STARTED"`)
	client.signal(syscall.SIGINT)
	client.expect(3, "stop-request")

	w.job("pace: 0s")
	w.verify(w.run(server))
	same(t, w.statuses(), "STOPPED stop-request, COMPLETED")
}

func TestAJobThatKillsItsControllersIsGivenUp(t *testing.T) {
	w := controlledWorld(t, sequential)
	w.job("traps: [{at: 300, do: die, off: go}]")
	first := w.serve()
	network := newProxy(t, "127.0.0.1", first.addr)
	client := w.run("--server", "http://"+network.addr())
	first.expect(-1)
	w.serve().expect(-1)
	w.serve().expect(-1)
	survivor := w.serve()
	network.upstream.Store(survivor.addr)
	survivor.awaitLog("3 controllers in a row")
	client.expect(1, "owner-died")
	same(t, w.statuses(), "FAILED owner-died, FAILED owner-died, FAILED owner-died")
}

func TestTwoControllersFireAPlanOnceAlthoughOneDies(t *testing.T) {
	w := controlledWorld(t, sequential)
	w.env = append(w.env, "MILLRACE_REPO="+postgres.Database(t))
	controllers := []controller{w.serve(), w.serve()}
	// A busy machine may let the time pass before the plan is stored.
	for lead := time.Second; ; lead *= 2 {
		add := w.command("plan", "add", "ledger", "--new", "--at", time.Now().Add(lead).Format(time.RFC3339Nano), "--server", "http://"+controllers[0].addr)
		if add.wait() == 0 {
			break
		}
		add.expect(2, "no time in the future")
	}
	w.await("sprung")
	owner := -1
	eventually(t, "the launch in a log", func() bool {
		owner = slices.IndexFunc(controllers, func(c controller) bool { return strings.Contains(c.stderr.String(), "started") })
		return owner >= 0
	})
	controllers[owner].kill()
	w.write("go", "")
	first := decode[[]summary](w.command("list").expect(0))
	w.verify(w.command("status", fmt.Sprint(first[len(first)-1].Execution), "--watch"))
	firings := decode[[]struct{ Outcome, Status string }](w.command("plan", "firings", "1").expect(0))
	same(t, fmt.Sprint(firings), "[{launched COMPLETED}]")
	same(t, w.statuses(), "FAILED owner-died, COMPLETED")
}
