package outfile

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

const key = "step"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func fails(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got %v, want an error that says %q", err, text)
	}
}

func holds(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		t.Fatalf("got %q (%v), want %q", got, err, want)
	}
}

// output is a file under test, with the header "h;".
type output struct {
	t     *testing.T
	path  string
	epoch int64
}

func newOutput(t *testing.T) *output { return &output{t: t, path: filepath.Join(t.TempDir(), "out")} }

func (o *output) open(saved State, text string) *Writer {
	o.t.Helper()
	o.epoch++
	w, err := Open(o.path, []byte("h;"), saved, key, 0, o.epoch)
	must(o.t, err)
	must(o.t, w.Append([]byte(text)))
	return w
}

// closed returns the state of an epoch that adds text and ends in good order.
func (o *output) closed(saved State, text string) State {
	w := o.open(saved, text)
	must(o.t, w.Close())
	return w.State()
}

// frozen returns the checkpoint of an epoch that adds text, then writes on
// beyond it, and once more when thaw is called.
func (o *output) frozen(saved State, text string) (_ State, thaw func()) {
	w := o.open(saved, text)
	state := w.State()
	must(o.t, errors.Join(w.Sync(), w.Append([]byte("\xe4\xb8"))))
	return state, func() { must(o.t, errors.Join(w.Append([]byte("late")), w.Close())) }
}

func (o *output) publish(lanes ...State) error { return Publish(o.t.Context(), key, lanes) }

func TestPublishShowsExactlyWhatWasCheckpointed(t *testing.T) {
	nothing := func() {}
	for name, c := range map[string]struct {
		write func(*output) (lanes []State, thaw func())
		want  string
	}{
		"no records": {func(o *output) ([]State, func()) { return []State{o.closed(State{}, "")}, nothing }, "h;"},
		"one epoch":  {func(o *output) ([]State, func()) { return []State{o.closed(State{}, "一")}, nothing }, "h;一"},
		"a takeover": {func(o *output) ([]State, func()) {
			state, thaw := o.frozen(State{}, "一")
			return []State{o.closed(state, "二")}, thaw
		}, "h;一二"},
		"a takeover with nothing left": {func(o *output) ([]State, func()) {
			state, thaw := o.frozen(State{}, "一")
			return []State{o.closed(state, "")}, thaw
		}, "h;一"},
		"a takeover before any checkpoint": {func(o *output) ([]State, func()) {
			_, thaw := o.frozen(State{}, "一")
			return []State{o.closed(State{}, "一")}, thaw
		}, "h;一"},
		"lanes, some empty": {func(o *output) ([]State, func()) {
			last := o.closed(o.closed(o.closed(State{}, ""), "二"), "三")
			return []State{{}, o.closed(State{}, ""), o.closed(State{}, "一"), last}, nothing
		}, "h;一二三"},
	} {
		t.Run(name, func(t *testing.T) {
			o := newOutput(t)
			must(t, os.WriteFile(o.path, []byte("yesterday"), 0o666))
			lanes, thaw := c.write(o)
			holds(t, o.path, "yesterday")

			must(t, o.publish(lanes...))
			thaw()
			holds(t, o.path, c.want)
			must(t, o.publish(lanes...)) // as after a crash before the rename was recorded
			holds(t, o.path, c.want)

			must(t, errors.Join(Discard(key, lanes), Discard(key, lanes)))
			if entries, _ := os.ReadDir(filepath.Dir(o.path)); len(entries) != 1 {
				t.Errorf("left behind: %v", entries)
			}
		})
	}
}

func TestPublishGoesOnAfterACrashBetweenFilesAndWithinAJoin(t *testing.T) {
	a, b := newOutput(t), newOutput(t)
	lanes := []State{a.closed(State{}, "1"), b.closed(State{}, "2"), b.closed(State{}, "3")}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	fails(t, Publish(ctx, key, lanes), "canceled")
	if _, err := os.Stat(b.path); !errors.Is(err, fs.ErrNotExist) {
		t.Fatalf("half a join was published: %v", err)
	}
	must(t, os.WriteFile(filepath.Join(Folder(b.path, key), "joined"), []byte("h;2 and more than fits"), 0o666))

	must(t, a.publish(lanes...))
	holds(t, a.path, "h;1")
	holds(t, b.path, "h;23")
}

func TestPublishCutsOffAFailedAppend(t *testing.T) {
	o := newOutput(t)
	state := o.closed(State{}, "1")
	must(t, os.WriteFile(filepath.Join(Folder(o.path, key), state.Segments[0].Name), []byte("h;1 torn"), 0o666))
	must(t, o.publish(state))
	holds(t, o.path, "h;1")
}

func TestLostWorkIsRefused(t *testing.T) {
	for name, spoil := range map[string]func(segment, path string) error{
		"deleted":   func(segment, _ string) error { return os.Remove(segment) },
		"truncated": func(segment, _ string) error { return os.Truncate(segment, 2) },
		"published, then replaced": func(segment, path string) error {
			return errors.Join(os.Rename(segment, path), os.WriteFile(path, []byte("h;2"), 0o666))
		},
	} {
		t.Run(name, func(t *testing.T) {
			o := newOutput(t)
			state := o.closed(State{}, "1")
			must(t, spoil(filepath.Join(Folder(o.path, key), state.Segments[0].Name), o.path))
			fails(t, o.publish(state), "is lost")
			_, err := Open(o.path, []byte("h;"), state, key, 0, 2)
			fails(t, err, "is lost")
		})
	}
}

func TestOpenRefusesAnotherPathAFolderAndAUsedEpoch(t *testing.T) {
	o := newOutput(t)
	state := o.closed(State{}, "1")
	for text, path := range map[string]string{"restore the path": o.path + "2", "not a regular file": t.TempDir(), "exists": o.path} {
		_, err := Open(path, []byte("h;"), state, key, 0, o.epoch)
		fails(t, err, text)
	}
}

func TestAFileTakesOnlyOneHeader(t *testing.T) {
	o := newOutput(t)
	first := o.closed(State{}, "1")
	_, err := Open(o.path, []byte("i;"), first, key, 0, o.epoch+1)
	fails(t, err, "other columns")

	w, err := Open(o.path, []byte("i;"), State{}, key, 1, 1)
	must(t, err)
	must(t, w.Close())
	fails(t, o.publish(first, w.State()), "other columns")
}

func TestPublishFollowsALinkAndKeepsAFilePrivate(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("no permission bits")
	}
	o, private := newOutput(t), filepath.Join(t.TempDir(), "private")
	must(t, errors.Join(os.WriteFile(private, nil, 0o600), os.Symlink(private, o.path)))
	must(t, o.publish(o.closed(State{}, "1")))
	holds(t, private, "h;1")
	if info, err := os.Stat(private); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("got %v (%v), want mode 0600", info, err)
	}
}
