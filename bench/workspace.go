package main

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/cespare/xxhash/v2"

	"github.com/millrace/millrace/internal/ledgerdata"
)

//go:embed jobs
var jobs embed.FS

// workspace is a temporary folder with what all cases share: job files, the
// programs that only the benchmark needs, and ledgers.
type workspace struct {
	dir, bin string
	ledgers  map[int]ledger // by rows
}

// ledger is an input file, and the file that the ledger job must make of it.
type ledger struct {
	input, finished string
	want            digest
}

func newWorkspace(ctx context.Context, bin string) (*workspace, error) {
	bin, err := filepath.Abs(bin)
	if err != nil {
		return nil, err
	}
	if _, err := exec.LookPath(filepath.Join(bin, "master")); err != nil {
		return nil, fmt.Errorf("build the binaries first, or name their folder with -bin: %w", err)
	}
	dir, err := os.MkdirTemp("", "millrace-bench-")
	if err != nil {
		return nil, err
	}
	w := &workspace{dir: dir, bin: bin, ledgers: map[int]ledger{}}
	if err := errors.Join(os.CopyFS(dir, jobs), w.build(ctx, "plain")); err != nil {
		w.close()
		return nil, err
	}
	return w, nil
}

func (w *workspace) close() { _ = os.RemoveAll(w.dir) }

func (w *workspace) path(names ...string) string {
	return filepath.Join(w.dir, filepath.Join(names...))
}

// build compiles the command bench/name into a folder of that name.
func (w *workspace) build(ctx context.Context, name string) error {
	folder := w.path(name) + string(filepath.Separator)
	out, err := exec.CommandContext(ctx, "go", "build", "-o", folder, "github.com/millrace/millrace/bench/"+name).CombinedOutput()
	if err != nil {
		return fmt.Errorf("build %s: %w\n%s", name, err, out)
	}
	return nil
}

// pluginFlags returns the flags that give a master or a slave those plugins.
func (w *workspace) pluginFlags(ctx context.Context, set pluginSet) ([]string, error) {
	switch set {
	case ledgerPlugin:
		return []string{"--plugins", filepath.Join(w.bin, "plugins")}, nil
	case slowPlugin:
		return []string{"--plugins", w.path("slowfee")}, w.build(ctx, "slowfee")
	}
	return nil, nil
}

// ledger returns the ledger of so many rows, which it makes on first use.
func (w *workspace) ledger(rows int) (ledger, error) {
	if l, ok := w.ledgers[rows]; ok {
		return l, nil
	}
	l := ledger{input: w.path(fmt.Sprintf("input-%d.csv", rows)), finished: w.path(fmt.Sprintf("finished-%d.csv", rows))}
	err := writeFile(l.input, func(out io.Writer) error { return ledgerdata.Generate(out, rows, 1) })
	if err == nil {
		err = writeFile(l.finished, func(out io.Writer) error {
			return readFile(l.input, func(in io.Reader) error { return ledgerdata.Convert(out, in) })
		})
	}
	if err == nil {
		l.want, err = digestOfFile(l.finished)
	}
	if err != nil {
		return ledger{}, fmt.Errorf("make a ledger: %w", err)
	}
	w.ledgers[rows] = l
	return l, nil
}

// writeFile syncs the file, so that writing it back does not slow a timed run.
func writeFile(path string, write func(io.Writer) error) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(write(file), file.Sync(), file.Close())
}

func readFile(path string, read func(io.Reader) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return read(file)
}

// digest stands for a text that is too large to keep.
type digest struct {
	size int64
	hash uint64
}

func digestOf(text io.Reader) (digest, error) {
	hash := xxhash.New()
	size, err := io.Copy(hash, text)
	return digest{size, hash.Sum64()}, err
}

func digestOfFile(path string) (d digest, err error) {
	err = readFile(path, func(text io.Reader) (err error) {
		d, err = digestOf(text)
		return err
	})
	return d, err
}
