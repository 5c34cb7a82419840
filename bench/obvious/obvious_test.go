package main

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace/millrace/internal/ledgerdata"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// The benchmark checks outputs by reading them back, so that must lose nothing.
func TestEachFormatGivesBackTheFinishedLedger(t *testing.T) {
	t.Chdir(t.TempDir())
	var input, want bytes.Buffer
	must(t, ledgerdata.Generate(&input, 500, 1))
	must(t, os.WriteFile("in.csv", input.Bytes(), 0o600))
	must(t, ledgerdata.Convert(&want, &input))
	must(t, run([]string{"exec", "sqlite:out.db", "create table ledger (id integer primary key, account, booked date, amount, currency, fee, memo)"}))
	for _, output := range []string{"out.csv", "out.jsonl", "out.json", "out.xml", "out.csv.gz", "out.csv.zst", "out.manifest", "sqlite:out.db"} {
		must(t, run([]string{"ledger", "in.csv", output}))
		must(t, run([]string{"copy", output, "back.csv"}))
		if got, _ := os.ReadFile("back.csv"); !bytes.Equal(got, want.Bytes()) {
			t.Errorf("%s came back as\n%.300s", output, got)
		}
	}

	must(t, os.WriteFile("out-00001.csv", bytes.Replace(want.Bytes(), []byte("USD"), []byte("usd"), 1), 0o600))
	if err := run([]string{"copy", "out.manifest", "back.csv"}); err == nil || !strings.Contains(err.Error(), "the manifest lists") {
		t.Errorf("a changed part gave %v", err)
	}
}

func TestGroupSumsEachRunOfAnAccount(t *testing.T) {
	input, output := filepath.Join(t.TempDir(), "in.csv"), filepath.Join(t.TempDir(), "out.csv")
	must(t, os.WriteFile(input, []byte("id,account,booked,amount,currency,memo\n1,a,,1.25,,\n2,a,,-2.00,,\n3,b,,0.10,,\n"), 0o600))
	must(t, run([]string{"group", input, output}))
	if got, _ := os.ReadFile(output); string(got) != "account,lines,total\na,2,-0.75\nb,1,0.10\n" {
		t.Errorf("got\n%s", got)
	}
}
