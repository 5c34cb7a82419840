package nested_test

import (
	"bytes"
	"crypto/sha256"
	stdjson "encoding/json"
	stdxml "encoding/xml"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/executioncontext"
	"github.com/millrace/millrace/plugins/internal/textfile"
)

func TestVerifySeesATruncatedTail(t *testing.T) {
	for i := 1; i < len(documents); i++ {
		// The end of the longer file is beyond what inspecting it reads.
		for _, records := range []int{2, 5000} {
			d, dir, whole := documents[i], t.TempDir(), document(i, records)
			for text, isWhole := range map[string]bool{whole: true, whole + "\r\n": true, whole[:len(whole)-len(d.trail)-3]: false, whole + "x": false} {
				must(t, os.WriteFile(filepath.Join(dir, "in"), []byte(text), 0o600))
				r := create[artifact.Verifier](t, dir, readers[d.name], use(d.name, d.properties))
				if err := r.Verify(t.Context(), []executioncontext.Context{{}}); isWhole != (err == nil) || err != nil && !strings.Contains(err.Error(), "cut short") {
					t.Errorf("a file that ends in %q gives the error %v", text[len(text)-30:], err)
				}
			}
		}
	}
}

func TestRolledFilesAreWholeDocuments(t *testing.T) {
	schema := record.Schema{{Name: "id", Kind: record.KindInt}}
	batch := record.NewBatch(schema, 5)
	for id := range 5 {
		batch[0].Append(strconv.Itoa(id))
	}
	for name := range writers {
		for _, ending := range []string{"", ".gz", ".zst"} {
			for roll, want := range map[int]string{0: "0 1 2 3 4;", 2: "0 1;2 3;4;"} {
				to := props{"path": "out." + name + ending, "manifest": "list.json"}
				if roll > 0 {
					to["roll"] = props{"records": roll}
				}
				files, err := writeFiles(t, name, to, schema, batch.Slice(0, 1), batch.Slice(1, 4), batch.Slice(4, 5))
				must(t, err)
				if got := readListed(t, name, files); got != want {
					t.Errorf("%s with %v holds %s", name, to, got)
				}
			}
		}
	}
}

// readListed checks the files of a manifest, and returns the values of each.
func readListed(t *testing.T, name string, files outbox) (values string) {
	var list struct {
		Files []struct {
			Path, SHA256   string
			Records, Bytes int
		}
	}
	must(t, stdjson.Unmarshal(files["/list.json"], &list))
	for _, file := range list.Files {
		data, dir := files["/"+file.Path], t.TempDir()
		if file.Bytes != len(data) || file.SHA256 != fmt.Sprintf("%x", sha256.Sum256(data)) {
			t.Errorf("the manifest has %+v", file)
		}
		var text bytes.Buffer
		must(t, textfile.Unpack(&text, bytes.NewReader(data), file.Path))
		from := props{"path": file.Path}
		switch name {
		case "xml":
			from["record"] = "record"
			must(t, stdxml.Unmarshal(text.Bytes(), new(struct{})))
		case "json":
			must(t, stdjson.Unmarshal(text.Bytes(), new([]struct{})))
		}
		must(t, os.WriteFile(filepath.Join(dir, file.Path), data, 0o600))
		_, batches, transcript := read(t, dir, name, from, "")
		if len(batches) != file.Records {
			t.Errorf("%+v reads as %s", file, transcript)
		}
		values += strings.Join(strings.Split(transcript, "\n")[1:], " ") + ";"
		if text.Len() != len(data) {
			must(t, os.WriteFile(filepath.Join(dir, file.Path), data[:len(data)-2], 0o600))
			if _, _, transcript := read(t, dir, name, from, ""); !strings.Contains(transcript, "cut short") {
				t.Errorf("%s, cut short, reads as %s", file.Path, transcript)
			}
		}
	}
	return values
}
