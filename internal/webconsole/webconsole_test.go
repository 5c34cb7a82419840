package webconsole

import (
	"io/fs"
	"regexp"
	"testing"
)

// The tests in a browser are in internal/e2e. This one also covers the code that they do not reach.
func TestNoFileParsesHTMLOrNamesAnotherOrigin(t *testing.T) {
	forbidden := regexp.MustCompile(`(inner|outer|Adjacent|set)HTML|document\.write|DOMParser|ContextualFragment|srcdoc|\beval\(|new Function|https?://[^"]*`)
	err := fs.WalkDir(files, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := files.ReadFile(path)
		for _, found := range forbidden.FindAllString(string(text), -1) {
			if found != "http://www.w3.org/2000/svg" { // a name, which is never fetched
				t.Errorf("%s holds %s", path, found)
			}
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}
