package console

import (
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// written returns what use writes to a console that is not a terminal.
func written(t *testing.T, use func(*Console)) string {
	t.Helper()
	file, err := os.Create(filepath.Join(t.TempDir(), "out"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	use(New(file))
	data, err := os.ReadFile(file.Name())
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestNoTextCommandsTheTerminal(t *testing.T) {
	const hostile = "a\x1b[2J\rb"
	got := written(t, func(c *Console) {
		c.Println(hostile)
		slog.New(c.Handler(slog.LevelInfo)).With("step", hostile).Warn(hostile)
		table := NewTable(c, "ONE", "TWO")
		table.Row(hostile, "x\ty\nz")
		if err := table.Flush(); err != nil {
			t.Fatal(err)
		}
	})
	if strings.ContainsAny(got, "\x1b\r") || strings.Count(got, "\n") != 4 || strings.Count(got, `\x1b`) != 4 {
		t.Errorf("got %q", got)
	}
}

func TestALogLineHasTimeLevelMessageAndAttributes(t *testing.T) {
	got := written(t, func(c *Console) {
		log := slog.New(c.Handler(slog.LevelInfo))
		log.Debug("unseen")
		log.Info("started", "job", "two words")
	})
	if !regexp.MustCompile(`^\d\d:\d\d:\d\d INFO  started  job="two words"\n$`).MatchString(got) {
		t.Errorf("got %q", got)
	}
}

func TestTheStatusLineStaysBelowTheLog(t *testing.T) {
	got := written(t, func(c *Console) {
		c.Status("b", "b 1%")
		c.Status("a", "a 2%")
		c.Println("news")
		c.Status("a", "")
		c.Status("b", "")
	})
	if want := "~b 1%~a 2% | b 1%~news\na 2% | b 1%~b 1%~"; strings.ReplaceAll(got, eraseLine, "~") != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
