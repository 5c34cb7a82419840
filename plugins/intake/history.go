package intake

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/plugins/internal/textfile"
)

// indexName is the file in an archive that spares hashing its files again. It is
// only a cache: the files are the truth.
const indexName = ".pick-up-index"

// indexed is what an archive's file was when it was hashed.
type indexed struct {
	Size     int64  `json:"size"`
	Modified int64  `json:"modified"`
	Content  string `json:"sha256"`
}

// history holds a file for each content that has been delivered.
type history map[string]string

// note adds a file, unless an earlier one has its content.
func (h history) note(content, file string) { h[content] = cmp.Or(h[content], file) }

// noteArchive adds the files in a folder and below it, but for those below except.
func (h history) noteArchive(ctx context.Context, folder, except string) error {
	var known map[string]indexed
	if text, err := os.ReadFile(filepath.Join(folder, indexName)); err == nil {
		_ = json.Unmarshal(text, &known) // what is lost is hashed again
	}
	index := map[string]indexed{}
	err := fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, err error) error {
		path := filepath.Join(folder, name)
		var info fs.FileInfo
		switch {
		case err != nil:
		case entry.IsDir() && name != "." && (path == except || strings.HasPrefix(entry.Name(), ".")):
			return fs.SkipDir
		case entry.Type().IsRegular() && !strings.HasPrefix(entry.Name(), ".") && !isSidecar(name):
			info, err = entry.Info()
		}
		if info != nil {
			file := indexed{info.Size(), info.ModTime().UnixNano(), known[name].Content}
			if file != known[name] {
				file.Content, err = contentOf(ctx, path)
			}
			if err == nil {
				index[name] = file
				h.note(file.Content, path)
			}
		}
		if errors.Is(err, fs.ErrNotExist) { // no night is archived yet, or one is being purged
			return nil
		}
		return cmp.Or(err, ctx.Err())
	})
	if err == nil && !maps.Equal(index, known) {
		if err := saveIndex(folder, index); err != nil {
			artifact.Logger(ctx).Warn("the archive will be hashed again next time", "error", err)
		}
	}
	return err
}

func saveIndex(folder string, index map[string]indexed) error {
	f, err := os.CreateTemp(folder, indexName+"-*")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	if err := cmp.Or(json.NewEncoder(f).Encode(index), f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), filepath.Join(folder, indexName))
}

// contentOf returns a file's hash, which compressing it does not change.
func contentOf(ctx context.Context, path string) (string, error) {
	digest := sha256.New()
	err := pour(ctx, digest, path, path)
	if err != nil { // it may not unpack, which is for its reader to report
		digest.Reset()
		err = pour(ctx, digest, path, "")
	}
	return hex.EncodeToString(digest.Sum(nil)), err
}

// pour writes a file to w until ctx ends, unpacked as a file of that name would be.
func pour(ctx context.Context, w io.Writer, path, name string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	defer context.AfterFunc(ctx, func() { _ = f.Close() })()
	err = textfile.Unpack(w, f, name)
	return cmp.Or(ctx.Err(), err)
}
