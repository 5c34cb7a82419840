package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
)

// workspace is a temporary folder with what cases share. Programs, files and
// databases are made when the first case asks for them.
type workspace struct {
	dir, bin, module string
	servers          map[*engine]server
	histories        map[history]string // their repositories
}

func newWorkspace(ctx context.Context, bin string) (*workspace, error) {
	bin, err := filepath.Abs(bin)
	if err != nil {
		return nil, err
	}
	if _, err := exec.LookPath(filepath.Join(bin, "master")); err != nil {
		return nil, fmt.Errorf("build the binaries first, or name their folder with -bin: %w", err)
	}
	module, err := exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Dir}}", "github.com/millrace/millrace").Output()
	if err != nil {
		return nil, fmt.Errorf("run it inside the source tree: %w", err)
	}
	w := &workspace{bin: bin, module: strings.TrimSpace(string(module)), servers: map[*engine]server{}, histories: map[history]string{}}
	w.dir, err = os.MkdirTemp("", "millrace-bench-")
	return w, err
}

func (w *workspace) stopServers() {
	for _, s := range w.servers {
		s.close()
	}
}

func (w *workspace) path(names ...string) string {
	return filepath.Join(w.dir, filepath.Join(names...))
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// program returns the path of one of Millrace's binaries, of a command below
// the folder bench, or else the name as it is.
func (w *workspace) program(ctx context.Context, name string) (string, error) {
	source, built := filepath.Join(w.module, "bench", name), w.path("programs", name, filepath.Base(name))
	switch {
	case name == "master" || name == "slave" || name == "ledger":
		return filepath.Join(w.bin, name), nil
	case !exists(filepath.Join(source, "main.go")):
		return name, nil
	case exists(built):
		return built, nil
	}
	if out, err := exec.CommandContext(ctx, "go", "build", "-C", source, "-o", built).CombinedOutput(); err != nil {
		return "", fmt.Errorf("build %s: %w\n%s", name, err, out)
	}
	return built, nil
}

// plugins returns the folder that holds the plugin ledger, python or slowfee.
func (w *workspace) plugins(ctx context.Context, name string) (string, error) {
	switch folder := w.path("programs", name); {
	case name == "ledger":
		return filepath.Join(w.bin, "plugins"), nil
	case exists(folder):
		return folder, nil
	case name == "python":
		return folder, errors.Join(os.CopyFS(folder, os.DirFS(filepath.Join(w.module, "bench", name))),
			os.Symlink(filepath.Join(w.module, "examples", name, "millrace.py"), filepath.Join(folder, "millrace.py")))
	default:
		_, err := w.program(ctx, name)
		return folder, err
	}
}

// execute runs a command to its end. A last word ">FILE" takes what it prints.
func (w *workspace) execute(ctx context.Context, command []string) (*process, error) {
	program, err := w.program(ctx, command[0])
	if err != nil {
		return nil, err
	}
	path, redirected := strings.CutPrefix(command[len(command)-1], ">")
	if !redirected {
		p := newProcess(ctx, program, command[1:]...)
		return p, p.run()
	}
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	p := newProcess(ctx, program, command[1:len(command)-1]...)
	p.Stdout = file
	return p, errors.Join(p.run(), file.Close())
}

func (w *workspace) server(ctx context.Context, e *engine) (s server, err error) {
	if s, ok := w.servers[e]; ok {
		return s, nil
	}
	if s, err = e.start(ctx, w); err == nil {
		w.servers[e] = s
	}
	return s, err
}

func (w *workspace) dataOf(rows int) string { return w.path("data", strconv.Itoa(rows)) }

// file returns the path of a file of [recipes], or of a glob in such a folder.
func (w *workspace) file(ctx context.Context, name string, rows int) (string, error) {
	name, glob, _ := strings.Cut(name, "/")
	m := making{workspace: w, rows: rows, path: filepath.Join(w.dataOf(rows), name)}
	if exists(m.path) {
		return filepath.Join(m.path, glob), nil
	}
	r, ok := recipes[name]
	if !ok {
		return "", fmt.Errorf("there is no recipe for %s", name)
	}
	for _, from := range r.from {
		path, err := w.file(ctx, from, rows)
		if err != nil {
			return "", err
		}
		m.from = append(m.from, path)
	}
	if err := errors.Join(os.MkdirAll(w.dataOf(rows), 0o700), r.make(ctx, m)); err != nil {
		return "", errors.Join(fmt.Errorf("make %s: %w", name, err), os.RemoveAll(m.path))
	}
	return filepath.Join(m.path, glob), nil
}

// writeFile syncs the file, so that writing it back does not slow a timed run.
func writeFile(path string, write func(io.Writer) error) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(file, 64<<10)
	return errors.Join(write(out), out.Flush(), file.Sync(), file.Close())
}

func readFile(path string, read func(io.Reader) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return read(file)
}
