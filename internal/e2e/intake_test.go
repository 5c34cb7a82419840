//go:build linux

package e2e

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/charmap"
)

const partnerPassword = "s3cret-of-the-target"

// delivery is a night's files, and what the tables must hold after it.
type delivery struct {
	north, south, bank, catalog string
	orders, payments, products  string
}

// The bad lines of south, each of which stands before the order of its number.
var badOrders = map[int]string{
	250: `9001;01.03.2026;"Crêperie du Port;12,00;EUR;`,
	290: `=9002;01.03.2026;Peña;3,00;EUR;`,
	295: `9003;01.03.2026;Peña;3,00;USD;`,
}

func newDelivery(w *world) (d delivery) {
	const header = "Order No;Date;Customer;Amount;Currency;Note\r\n"
	files := []string{"\ufeff" + header, header}
	for id := range 400 {
		file, cents := &files[id/200], int64(100_000+id*137)
		if bad, ok := badOrders[id]; ok {
			*file += bad + "\r\n"
		}
		customer, cell, note := fmt.Sprint("Süß & Söhne € ", id), "", "-"
		if id < 200 {
			cell, note = "\"Łódź; \"\"back\"\"\r\ndoor\"", "Łódź; \"back\"\r\ndoor"
		}
		*file += fmt.Sprintf("%d;%02d.03.2026;%s;%d.%03d,%02d;eur;%s\r\n", id, id%12+1, customer, cents/100_000, cents/100%1000, cents%100, cell)
		d.orders += fmt.Sprintf("%d|2026-03-%02d|%s|%s|EUR|%s\n", id, id%12+1, customer, fixed(cents, 2), note)
	}
	south, err := charmap.Windows1252.NewEncoder().String(files[1])
	w.check(err)
	d.north, d.south, d.bank = files[0], south, "H20260302\n"

	var sum int64
	for i := range int64(100) {
		payer, cents := fmt.Sprint("Łódź ", i), i*991-5000
		sum += cents
		d.bank += fmt.Sprintf("DP%09d%s20260302%010d%s\n", i, payer+strings.Repeat(" ", 20-len(payer)), max(cents, -cents), fmt.Sprintf("%+d", cents)[:1])
		d.payments += fmt.Sprintf("P%09d|%s|2026-03-02|%s\n", i, payer, fixed(cents, 2))
	}
	d.bank += fmt.Sprintf("T%06d%013d+\n", 100, sum)

	var catalog, products strings.Builder
	for i := range int64(5000) {
		fmt.Fprintf(&catalog, "<product sku=\"S%05d\"><name>Nuts &amp; bolts %d</name><price>%s</price></product>\n", i, i, fixed(i*7, 2))
		fmt.Fprintf(&products, "S%05d|Nuts & bolts %d|%s\n", i, i, fixed(i*7, 2))
	}
	d.catalog, d.products = "<catalog>\n"+catalog.String()+"</catalog>\n", products.String()
	return d
}

// deliver puts a file into the drop folder, with its checksum.
func (w *world) deliver(name, text string) {
	w.check(os.MkdirAll(w.path("drop"), 0o700))
	w.write("drop/"+name, text)
	w.write("drop/"+name+".sha256", fmt.Sprintf("%x  %s\n", sha256.Sum256([]byte(text)), name))
}

func (w *world) glob(pattern string) []string {
	files, err := filepath.Glob(w.path(pattern))
	w.check(err)
	return files
}

// usePassword has the job reach its target with one.
func usePassword(w *world, db database) {
	url := strings.Replace(db.url, "postgres@", "postgres:"+partnerPassword+"@", 1)
	if strings.HasPrefix(url, "mysql") {
		db.do("create user if not exists partner@'127.0.0.1' identified by '" + partnerPassword + "'; grant all on " + filepath.Base(url) + ".* to partner@'127.0.0.1'")
		url = strings.Replace(url, "root@", "partner:"+partnerPassword+"@", 1)
	}
	w.env = append(w.env, "INTAKE_DB="+url)
}

func TestPartnerIntakeSurvivesItsFaults(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"postgres", "mariadb"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			w := exampleWorld(t, "intake", sequential)
			db := w.newDatabase(kind, "INTAKE_DB", w.read("schema.sql"))
			usePassword(w, db)
			testIntake(t, w, db, newDelivery(w))
		})
	}
}

func testIntake(t *testing.T, w *world, db database, d delivery) {
	night := func(day string, more ...string) *process {
		return w.command(append([]string{"run", "intake.yaml", "day=" + day}, more...)...)
	}
	const day, work = "2026-03-02", "work/2026-03-02/"
	loaded := func() int { return db.count("orders") + db.count("payments") + db.count("products") }
	if r := decode[report](night("2026-03-01").expect(0)); r.ExitStatus != "NO_FILES" {
		t.Errorf("a night without files: %+v", r)
	}

	w.deliver("north.csv", d.north)
	w.deliver("north2.csv", d.north)
	w.deliver("south.csv", d.south)
	w.deliver("catalog.xml", d.catalog)
	w.deliver("bank.txt", d.bank[:len(d.bank)/2])       // cut short at its source
	w.write("drop/south.csv", d.south[:len(d.south)/2]) // and on the way
	if night(day).expect(1, "south.csv", "checksum"); len(w.glob(work+"*")) > 0 {
		t.Error("files were taken from a damaged delivery")
	}
	w.deliver("south.csv", d.south)
	if night(day).expect(1, "bank.txt", "cut short"); loaded() > 0 {
		t.Fatal("something was loaded")
	}
	w.write(work+"bank.txt", d.bank)

	db.do("insert into orders values (7, '2026-01-01', 'to be replaced', 1, 'CHF', null)")
	if r := decode[report](night(day, "max-rejects=2").expect(1)); r.Status != "FAILED" || r.ReasonCode != "skip-limit" || strings.Count(r.ReasonText, "south.csv") != 1 {
		t.Errorf("too many rejects: %+v", r)
	}
	w.replace(work+"north.csv", "1.000,00", "9.000,00")
	night(day).expect(1, "north.csv has changed")
	w.write(work+"north.csv", d.north)

	r := decode[report](night(day).expect(0))
	if r.Status != "COMPLETED" || r.counts != (counts{Read: 5503, Written: 5500, Skipped: 3}) || !strings.Contains(fmt.Sprint(r.Messages), "north2.csv") {
		t.Errorf("done with rejects: %+v", r)
	}
	same(t, db.lines("select concat_ws('|', id, ordered, customer, amount, currency, coalesce(note, '-')) from orders order by id"), d.orders)
	same(t, db.lines("select concat_ws('|', reference, payer, booked, amount) from payments order by reference"), d.payments)
	same(t, db.lines("select concat_ws('|', sku, name, price) from products order by sku"), d.products)

	var returned string
	for _, row := range records(t, w.read("returns/"+day+"/orders.csv"))[1:] {
		returned += row[2] + " " + row[4] + " " + row[6] + "\n"
	}
	same(t, returned, work+"south.csv:52 parse "+badOrders[250]+"\n"+work+"south.csv:93 parse '"+badOrders[290]+"\n"+work+"south.csv:99 validation "+badOrders[295]+"\n")
	same(t, w.gunzip("archive/"+day+"/south.csv.gz"), d.south)
	if left := append(w.glob("drop/*"), w.glob(work+"*")...); len(left) > 0 {
		t.Errorf("files are left: %v", left)
	}

	// A file that comes again on another night, under another name, is not loaded again.
	db.do("delete from orders")
	w.deliver("again.csv", d.north)
	if r := decode[report](night("2026-03-03").expect(0, "again.csv")); r.ExitStatus != "NO_FILES" || db.count("orders") > 0 {
		t.Errorf("a second delivery: %+v", r)
	}

	// With an empty file beside it, it is a night of no records.
	w.deliver("again.csv", d.north)
	w.deliver("empty.csv", "")
	if r := decode[report](night("2026-03-04").expect(0)); r.Read != 0 || r.step("archive").Status != "COMPLETED" {
		t.Errorf("an empty file: %+v", r)
	}

	for _, file := range w.glob(".millrace/repo.db*") {
		if strings.Contains(w.read(".millrace/"+filepath.Base(file)), partnerPassword) {
			t.Errorf("%s holds the password", file)
		}
	}
}
