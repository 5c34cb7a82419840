//go:build linux

package e2e

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// prices is the example's tariffs, in millionths.
var prices = map[string]int64{"voice": 49_000, "data": 12_345, "sms": 90_000, "roaming": 312_500}

var mend = strings.NewReplacer(",vioce,", ",voice,", " 25:", " 23:")

// usage generates a night's file, and returns its good rows, and its bad ones as they will be mended.
func (w *world) usage(day string, args ...string) (good, mended []string) {
	start(w.t, w.dir, w.env, python, append([]string{"generate.py", day}, args...)...).expect(0)
	lines := strings.Split(strings.TrimSpace(w.gunzip("in/usage-"+day+".csv.gz")), "\n")
	for _, line := range lines[2 : len(lines)-1] {
		if right := mend.Replace(line); right == line {
			good = append(good, line)
		} else {
			mended = append(mended, right)
		}
	}
	return good, mended
}

// checkBills works out a night's invoices in whole numbers, and compares all that the job has made of them.
func checkBills(w *world, db database, r report, day string, usage []string) {
	w.t.Helper()
	sums, items := map[string]int64{}, map[string][]string{}
	for _, line := range slices.Sorted(slices.Values(usage)) {
		f := strings.Split(line, ",")
		account, product := f[1], f[3]
		thousandths, err := strconv.ParseInt(strings.Replace(f[4], ".", "", 1), 10, 64)
		w.check(err)
		amount := (thousandths*prices[product] + 50_000) / 100_000
		sums[account] += amount
		items[account] = append(items[account], fmt.Sprintf(`{"id":%s,"product":%q,"quantity":%s,"amount":%s}`, f[0], product, f[4], fixed(amount, 4)))
	}
	var table, ledger, export string
	var total int64
	for _, account := range slices.Sorted(maps.Keys(sums)) {
		cents := (sums[account] + 50) / 100
		total += cents
		table += account + " " + fixed(cents, 2) + "\n"
		ledger += fmt.Sprintf("D%s%s%012d+\n", account, strings.ReplaceAll(day, "-", ""), cents)
		export += fmt.Sprintf(`{"account":%q,"day":%q,"total":%s,"items":[%s]}`+"\n", account, day, fixed(cents, 2), strings.Join(items[account], ","))
	}
	same(w.t, db.lines("select account || ' ' || total from invoices where day = '"+day+"' order by account"), table)
	same(w.t, w.read("out/"+day+"/ledger.txt"), fmt.Sprintf("%-32s\n%s%-32s\n", "H"+day, ledger, fmt.Sprintf("T%09d%015d+", len(sums), total)))
	same(w.t, w.read("out/"+day+"/invoices.jsonl"), export)
	if want := fixed(total, 2); r.Totals["invoiced"] != want || r.Totals["posted"] != want {
		w.t.Errorf("the totals are %v, want %s", r.Totals, want)
	}
	for _, name := range []string{"invoice", "ledger", "export"} {
		if n := int64(len(sums)); r.step(name).counts != (counts{Read: n, Written: n}) {
			w.t.Errorf("%+v, want %d invoices", r.step(name), n)
		}
	}
}

// oneDeadlock fails the hundredth invoice that is ever inserted.
const oneDeadlock = `create sequence inserts;
create function deadlock() returns trigger language plpgsql as $$ begin
	if nextval('inserts') = 100 then raise deadlock_detected; end if;
	return new;
end $$;
create trigger deadlock before insert on invoices for each row execute function deadlock()`

func TestNightlyBillingSurvivesItsFaults(t *testing.T) {
	t.Parallel()
	w := exampleWorld(t, "billing", sequential)
	db := w.newDatabase("postgres", "BILLING_DB", w.read("schema.sql")+oneDeadlock)
	w.env = append(w.env, "MILLRACE_REPO="+postgres.Database(t))
	other := w.elsewhere()
	const day = "2026-03-01"
	good, mended := w.usage(day, "--bad", "12")
	night := []string{"run", "billing.yaml", "day=" + day, "chunk=40"}
	releaseLoad := db.obstruct("insert into usage values (" + good[2010][:16] + ", '', now(), '', 0, 0)")
	releaseInvoice := db.obstruct("insert into invoices values ('" + day + "', '0000000190', 0, '[]')")

	// Of two launches at once, one is refused. The other is killed halfway through the load.
	winner, loser := w.command(night...), other.command(night...)
	eventually(t, "a launch to be refused", func() bool { return winner.hasEnded() || loser.hasEnded() })
	host := w
	if winner.hasEnded() {
		winner, loser, host, other = loser, winner, other, w
	}
	loser.expect(5, "running")
	eventually(t, "half of the usage", func() bool { return db.count("usage") >= 1980 })
	winner.kill()
	releaseLoad()

	second := host.command(night...)
	eventually(t, "most invoices", func() bool { return db.count("invoices") >= 360 })
	if second.kill(); w.exists("out/" + day + "/ledger.txt") {
		t.Fatal("there is a ledger before all invoices are made")
	}
	releaseInvoice()

	r := decode[report](other.command(night...).expect(0))
	checkBills(w, db, r, day, good)
	if want := (counts{Read: 4000, Written: 3988, Skipped: 12}); r.step("load").counts != want || r.Attempt != 3 || r.Retries != 1 {
		t.Errorf("the report of all attempts: %+v", r)
	}
	w.command(night...).expect(5, "complete")

	rejects := "out/" + day + "/rejects.csv"
	w.command("rejects", "3", "--export", "export.csv").expect(0)
	same(t, w.read(rejects), w.read("export.csv"))
	w.write("mended.csv", mend.Replace(w.read(rejects)))
	r = decode[report](w.command("rerun", "3", "--mended", "mended.csv").expect(0))
	if r.step("load").counts != (counts{Read: 4000, Written: 4000}) || db.count("usage") != 4000 || db.count("usage where billed_on is null") != 12 {
		t.Errorf("after the rerun: %+v", r)
	}
	checkBills(w, db, r, day, good)
	same(t, w.read(rejects), "id,step,place,phase,class,reason,raw\n")

	// The next night is a normal one, and bills what was mended.
	good, _ = w.usage("2026-03-02")
	checkBills(w, db, decode[report](w.command("run", "billing.yaml", "day=2026-03-02").expect(0)), "2026-03-02", append(good, mended...))
}

func TestNightlyBillingWaitsForApproval(t *testing.T) {
	t.Parallel()
	w := exampleWorld(t, "billing", sequential)
	db := w.newDatabase("postgres", "BILLING_DB", w.read("schema.sql"))
	// Each night is a third up or down on the one before.
	for i, rows := range []string{"900", "1200", "800"} {
		day := fmt.Sprint("2026-03-0", i+1)
		good, _ := w.usage(day, "--rows", rows)
		night := []string{"run", "billing.yaml", "day=" + day}
		if i > 0 {
			r := decode[report](w.command(night...).expect(3))
			if r.ExitStatus != "HOLD" || w.exists("out/"+day+"/ledger.txt") || w.exists("out/"+day+"/invoices.jsonl") {
				t.Fatalf("the pause: %+v", r)
			}
		}
		checkBills(w, db, decode[report](w.command(night...).expect(0)), day, good)
	}

	w.write("in/usage-2026-03-04.csv.gz", w.read("in/usage-2026-03-03.csv.gz"))
	if w.command("run", "billing.yaml", "day=2026-03-04").expect(1, "does not agree with its header"); db.count("usage") != 2900 {
		t.Error("yesterday's file was loaded again")
	}
}
