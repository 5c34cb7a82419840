//go:build linux

package e2e

import (
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// lateCommit freezes a slave with a chunk in hand, lets another do that chunk,
// and thaws the first where no master can call it off. Only the compare-and-set
// stands between it and the table. It returns how often the chunk is there.
func lateCommit(t *testing.T, slaveBinary string) string {
	w := newWorld(t, remotePartitions, toTable)
	w.generate(300)
	w.job("traps: [{at: 101, do: freeze, sprung: frozen, off: frozen}, {at: 201, do: wait, sprung: waiting, off: go}]", "chunk: 100")
	w.replace("job.yaml", "grid-size: 5", "grid-size: 1")
	link := newProxy(t, "127.0.0.1", w.redis.Addr())
	zombie := start(t, bin, w.env, slaveBinary, "slave", "--redis", "redis://"+link.addr()).awaitLog("ready")
	master := w.run()
	w.await("frozen")
	link.silent.Store(true)
	w.startSlave()
	w.await("waiting")

	w.check(os.Remove(w.path("waiting")))
	zombie.signal(syscall.SIGCONT)
	eventually(t, "the thawed slave to be refused, or to go on", func() bool {
		return strings.Contains(zombie.stderr.String(), "going on from the checkpoint") || w.exists("waiting")
	})
	zombie.kill()
	w.write("go", "")
	master.expect(0)
	copies, err := w.query("select count(*) from ledger where id between 101 and 200 group by id order by 1 desc limit 1")
	w.check(err)
	return strings.TrimSpace(copies)
}

func TestTheLateCommitOfAThawedSlaveIsRefused(t *testing.T) {
	if copies := lateCommit(t, filepath.Join(bin, "probe")); copies != "1" {
		t.Fatalf("the chunk is in the table %s times", copies)
	}
}

// This shows that the test above can fail.
func TestWithoutTheCompareAndSetThatCommitIsADuplicate(t *testing.T) {
	source, err := filepath.Abs("../../plugins/sql/internal/postgres/checkpoints.go")
	if err != nil {
		t.Fatal(err)
	}
	w := bareWorld(t, sequential, toFile)
	text, err := os.ReadFile(source)
	w.check(err)
	w.write("mutant.go", string(text))
	w.replace("mutant.go", "`epoch = $3 and position = $4`", "`true`")
	overlay, err := json.Marshal(map[string]map[string]string{"Replace": {source: w.path("mutant.go")}})
	w.check(err)
	w.write("overlay.json", string(overlay))
	w.check(build(w.path("mutant"), "-overlay", w.path("overlay.json"), module+"internal/e2e/probe/cmd/probe"))

	if copies := lateCommit(t, w.path("mutant")); copies != "2" {
		t.Fatalf("the chunk is in the table %s times, so the test would miss a broken fence", copies)
	}
}

// namespace is a network namespace behind a link that can be taken down.
type namespace struct {
	t          *testing.T
	name, host string
}

// newNamespace takes its addresses from the range that is reserved for tests.
func newNamespace(t *testing.T, number int) namespace {
	subnet := fmt.Sprintf("198.18.%d.", os.Getpid()%256)
	n := namespace{t, fmt.Sprintf("mr%d-%d", os.Getpid(), number), fmt.Sprint(subnet, 4*number+1)}
	if err := ip("netns add " + n.name); err != nil {
		t.Skipf("network namespaces are not permitted here: %v", err)
	}
	t.Cleanup(func() { _, _ = ip("link delete "+n.name), ip("netns delete "+n.name) })
	if err := ip("link add " + n.name + " type veth peer name inside netns " + n.name); err != nil {
		t.Skipf("virtual links are not permitted here: %v", err)
	}
	n.ip("address add " + n.host + "/30 dev " + n.name)
	n.ip(fmt.Sprintf("-n %s address add %s%d/30 dev inside", n.name, subnet, 4*number+2))
	n.ip("-n " + n.name + " link set inside up")
	n.setLink("up")
	return n
}

func ip(args string) error {
	if out, err := exec.Command("ip", strings.Fields(args)...).CombinedOutput(); err != nil {
		return fmt.Errorf("ip %s: %w: %s", args, err, out)
	}
	return nil
}

func (n namespace) ip(args string) {
	if err := ip(args); err != nil {
		n.t.Fatal(err)
	}
}

func (n namespace) setLink(state string) { n.ip("link set " + n.name + " " + state) }

func TestANetworkPartitionCutsASlaveOffAndHeals(t *testing.T) {
	t.Parallel()
	for number, m := range remoteModes {
		t.Run(m.name, func(t *testing.T) {
			w := newWorld(t, m, toTable)
			far := newNamespace(t, number)
			database, err := url.Parse(w.database)
			w.check(err)
			database.Host = newProxy(t, far.host, database.Host).addr()
			env := append([]string{}, w.env...)
			env = append(env, "LEDGER_DB="+database.String(), "MILLRACE_REDIS=redis://"+newProxy(t, far.host, w.redis.Addr()).addr())

			w.generate(5000)
			w.job("pace: 30ms, traps: "+gate, "chunk: 50")
			start(t, bin, env, "ip", append([]string{"netns", "exec", far.name}, w.slave...)...).awaitLog("ready")
			master := w.run()
			eventually(t, "the far slave's commits", func() bool { return w.rows() > 200 })
			far.setLink("down")
			near := w.startSlave()
			master.awaitLog("died or fell silent")
			w.await("waiting")

			// The far slave must get over the partition, and finish the job alone.
			far.setLink("up")
			near.kill()
			w.write("go", "")
			w.verify(master)
		})
	}
}
