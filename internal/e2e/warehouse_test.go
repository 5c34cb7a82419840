//go:build linux

package e2e

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

// The example's orders: those of February are for the backfill, and the rest for the feed.
const (
	oldOrders = 600
	allOrders = 3000
)

var feed = []string{"run", "feed.yaml", "day=2026-03-02", "chunk=25"}

// warehouse is the example with its databases, its service and its slaves.
type warehouse struct {
	*world
	shop, target database
	service      *riskService
	// slaves holds each under the path at which it calls the service.
	slaves  map[string]*process
	started int
}

func newWarehouse(t *testing.T, m mode) *warehouse {
	w := &warehouse{world: exampleWorld(t, "warehouse", m), service: newRiskService(t), slaves: map[string]*process{}}
	w.shop = w.newDatabase("postgres", "SHOP_DB", w.read("shop.sql"))
	w.target = w.newDatabase("postgres", "WAREHOUSE_DB", w.read("warehouse.sql"))
	w.env = append(w.env, "MILLRACE_PLUGINS="+w.path("plugins"), "RISK_URL="+w.service.URL)
	w.master = append(w.master, "--repo", postgres.Database(t)) // which no slave is told
	return w
}

func (w *warehouse) scaleUp(to int) {
	for len(w.slaves) < to {
		w.started++
		path, own := fmt.Sprint("/", w.started), *w.world
		own.env = append(slices.Clip(w.env), "RISK_URL="+w.service.URL+path)
		w.slaves[path] = own.startSlave("--concurrency", "3")
	}
}

// busySlave returns one whose plugin is in a call.
func (w *warehouse) busySlave() (busy *process) {
	eventually(w.t, "a call to the service", func() bool {
		for path, slave := range w.slaves {
			if w.service.holds(path) {
				busy = slave
			}
		}
		return busy != nil
	})
	return busy
}

func (w *warehouse) fed() int {
	return w.target.count(fmt.Sprint("scored_orders where id > ", oldOrders))
}

// admit lets so many of the feed's orders be scored, and as many of the backfill's.
func (w *warehouse) admit(orders int) {
	w.service.admit(func(order int) bool { return order <= orders || order > oldOrders && order <= oldOrders+orders })
}

func (w *warehouse) advance(orders int) {
	w.t.Helper()
	w.admit(orders)
	eventually(w.t, fmt.Sprint(orders, " orders"), func() bool { return w.fed() >= orders })
}

func (w *warehouse) awaitStatus(what string, reached func(report) bool) {
	w.t.Helper()
	eventually(w.t, what, func() bool { return reached(decode[report](w.command("status", "1").expect(0))) })
}

func (w *warehouse) watermarkMoved() bool {
	return w.target.count("watermark where changed_at > '2026-03-01 00:00Z'") > 0
}

// scored works out the rows and the JSON lines of a range of orders.
func scored(first, last int) (table, export string) {
	for id := first; id <= last; id++ {
		at := time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC).Add(time.Duration(math.Floor(float64(id-601)/7)) * 61500 * time.Millisecond)
		customer, amount := fmt.Sprint("customer ", id*37%500), fixed(int64(id*7919%100_000), 2)
		risk := riskOf(customer, amount)
		table += fmt.Sprintf("%d|%d|%s|%s|%d\n", id, at.UnixMilli(), customer, amount, risk)
		export += fmt.Sprintf(`{"id":%d,"changed_at":%q,"customer":%q,"amount":%s,"risk":%d}`+"\n", id, at.Format(time.RFC3339Nano), customer, amount, risk)
	}
	return table, export
}

// checkFeed compares the table, from an order on, and the feed's files with the calculation.
func (w *warehouse) checkFeed(master *process, first int) {
	w.t.Helper()
	if r := decode[report](master.expect(0)); r.counts != (counts{Read: allOrders - oldOrders, Written: allOrders - oldOrders}) || !w.watermarkMoved() {
		w.t.Errorf("the feed: %+v", r)
	}
	table, _ := scored(first, allOrders)
	same(w.t, w.target.lines("select concat_ws('|', id, (extract(epoch from changed_at) * 1000)::bigint, customer, amount, risk) from scored_orders order by id"), table)

	var manifest struct {
		Files []struct {
			Path, SHA256 string
			Records      int
		}
	}
	w.check(json.Unmarshal([]byte(w.read("out/2026-03-02/manifest.json")), &manifest))
	if len(manifest.Files) != 3 || len(w.glob("out/2026-03-02/*")) != 4 {
		w.t.Fatalf("the manifest is %+v, beside %v", manifest, w.glob("out/2026-03-02/*"))
	}
	for i, part := range manifest.Files {
		name, from := "out/2026-03-02/"+part.Path, oldOrders+1+1000*i
		_, export := scored(from, min(from+999, allOrders))
		same(w.t, w.gunzip(name), export)
		if part.SHA256 != fmt.Sprintf("%x", sha256.Sum256([]byte(w.read(name)))) || part.Records != strings.Count(export, "\n") {
			w.t.Errorf("the manifest is wrong about %+v", part)
		}
	}
}

func TestWarehouseFeedOnOneThread(t *testing.T) {
	t.Parallel()
	w := newWarehouse(t, sequential)
	w.checkFeed(w.command(append(feed, "remote=false", "in-flight=1")...), oldOrders+1)
}

func TestWarehouseFeedSurvivesItsFaults(t *testing.T) {
	t.Parallel()
	w := newWarehouse(t, remoteChunks)
	w.admit(0)
	w.scaleUp(2)
	master := w.command(feed...)
	w.advance(100)

	w.scaleUp(6)
	backfill := w.command("run", "backfill.yaml", "from=2026-02-01T00:00Z", "before=2026-03-01T00:00Z", "chunk=25")
	w.advance(200)
	eventually(t, "the backfill to be under way", func() bool { return w.target.count("scored_orders") > w.fed() })

	for _, plugin := range w.busySlave().children() {
		w.check(syscall.Kill(plugin, syscall.SIGKILL))
	}
	w.advance(300)

	frozen := w.busySlave()
	frozen.signal(syscall.SIGSTOP)
	w.advance(400)
	frozen.signal(syscall.SIGCONT)

	w.busySlave()
	w.check(w.redisClient().FlushAll(t.Context()).Err())
	w.advance(600)
	if r := decode[report](backfill.expect(0)); r.counts != (counts{Read: oldOrders, Written: oldOrders}) {
		t.Errorf("the backfill: %+v", r)
	}

	w.command("suspend", "1").expect(0)
	w.awaitStatus("the pause", func(r report) bool { return r.Status == "SUSPENDED" })
	w.admit(700)
	if r := decode[report](w.command("status", "1").expect(0)); r.Written != 600 || w.fed() != 600 {
		t.Errorf("%d rows in the pause, with %+v", w.fed(), r)
	}
	w.command("resume", "1").expect(0)
	w.advance(700)

	for _, slave := range w.slaves {
		slave.signal(syscall.SIGTERM)
		slave.awaitLog("a second signal")
	}
	w.admit(allOrders)
	for path, slave := range w.slaves {
		slave.expect(0)
		delete(w.slaves, path)
	}
	w.awaitStatus("the wait for slaves", func(r report) bool { return r.step("score").Waiting == "slaves" })
	drained := w.fed()
	w.admit(drained)
	w.scaleUp(2)
	w.advance(drained + 100)

	// The master is evicted between commits. An order that changes now is beyond this instance's window.
	w.admit(drained + 600)
	eventually(t, "another commit", func() bool { return w.fed() > drained+100 })
	if master.kill(); w.watermarkMoved() || len(w.glob("out/2026-03-02/[a-z]*")) > 0 {
		t.Fatal("an unfinished feed has moved its watermark or published files")
	}
	w.shop.do("insert into orders values (3001, now() - interval '5 minutes', 'late', 1)")
	w.admit(allOrders)
	w.checkFeed(w.elsewhere().command(feed...), 1)
	w.service.locked(func() {
		if s := w.service; len(s.keys) != allOrders || s.refused == 0 || s.abandoned == 0 {
			t.Errorf("the service has seen %d keys, refused %d calls and been left by %d", len(s.keys), s.refused, s.abandoned)
		}
	})

	if r := decode[report](w.command("run", "feed.yaml", "day=2026-03-03").expect(0)); r.Written != 1 || w.target.count("scored_orders where id = 3001") != 1 {
		t.Errorf("the next night: %+v", r)
	}
}

func TestASlaveWithAnotherVersionOfAPluginScoresNothing(t *testing.T) {
	t.Parallel()
	w := newWarehouse(t, remoteChunks)
	w.check(os.CopyFS(w.path("old"), os.DirFS(w.path("plugins"))))
	w.replace("old/risk.py", "str(risk)", "str(risk // 2)")
	old := w.startSlave("--plugins", w.path("old"))
	if w.command(feed...).expect(1, `processor \"risk\" has the version`, "on slave"); w.fed() > 0 || w.watermarkMoved() {
		t.Fatal("the old plugin has been used")
	}
	old.kill()

	// Files that differ may state that they are the same version.
	for _, file := range []string{"old/risk.py", "plugins/risk.py"} {
		w.replace(file, `name = "risk"`, "name, version = 'risk', '2' # "+file)
	}
	w.replace("old/risk.py", " // 2", "")
	slave := w.startSlave("--plugins", w.path("old"))
	w.service.admit(func(order int) bool { return order <= 1000 })
	master := w.command(feed...)
	eventually(t, "some orders", func() bool { return w.fed() == 400 })

	// A relaunch must not bring in other code.
	w.replace("old/risk.py", "str(risk)", "str(risk // 2)")
	w.check(syscall.Kill(slave.children()[0], syscall.SIGKILL))
	master.expect(1, "has been replaced")
	slave.kill()

	w.admit(allOrders)
	w.scaleUp(1)
	w.checkFeed(w.command(feed...), oldOrders+1)
}
