package host

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
)

const (
	// maxLineBytes is where a line of output is broken.
	maxLineBytes = 64 << 10
	// An error shows so many lines of a dead plugin's output, each so long.
	keptLines     = 12
	keptLineRunes = 300
)

// output takes what a plugin prints: the first line of standard output to
// go-plugin, and all else to the log.
type output struct {
	log            *slog.Logger
	stdout, stderr lineWriter
	handshake      *io.PipeReader
	toHandshake    *io.PipeWriter

	mu      sync.Mutex
	greeted bool
	first   string
	last    []string
	cause   string // the latest line that began a Go crash report
}

func newOutput(log *slog.Logger) *output {
	o := &output{log: log}
	o.handshake, o.toHandshake = io.Pipe()
	o.stdout.take, o.stderr.take = o.takeStdout, o.takeStderr
	return o
}

func (o *output) takeStdout(line string) {
	o.mu.Lock()
	greeted := o.greeted
	if o.greeted = true; !greeted {
		o.first = line
	}
	o.mu.Unlock()
	if greeted {
		o.log.Info(line)
		return
	}
	// A handshake is short. The write fails if the wait for it was given up.
	_, _ = fmt.Fprintf(o.toHandshake, "%.4096s\n", line)
	o.endHandshake()
}

func (o *output) endHandshake() { _ = o.toHandshake.Close() }

func (o *output) takeStderr(line string) {
	level, message, attrs := parseLog(line)
	o.log.Log(context.Background(), level, message, attrs...)

	line = fmt.Sprintf("%.*s", keptLineRunes, message)
	o.mu.Lock()
	defer o.mu.Unlock()
	if strings.HasPrefix(line, "panic: ") || strings.HasPrefix(line, "fatal error: ") {
		o.cause = line
	}
	o.last = append(o.last[max(len(o.last)-keptLines+1, 0):], line)
}

// parseLog reads a line of slog.JSONHandler, and takes any other as a message.
func parseLog(line string) (level slog.Level, message string, attrs []any) {
	var fields map[string]any
	decoder := json.NewDecoder(strings.NewReader(line))
	decoder.UseNumber()
	_ = decoder.Decode(&fields) // then there is no message
	message, ok := fields[slog.MessageKey].(string)
	name, _ := fields[slog.LevelKey].(string)
	if !ok || level.UnmarshalText([]byte(name)) != nil {
		return slog.LevelInfo, line, nil
	}
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		if key != slog.MessageKey && key != slog.LevelKey && key != slog.TimeKey {
			attrs = append(attrs, slog.Any(key, fields[key]))
		}
	}
	return level, message, attrs
}

// close is called when nothing more will be written.
func (o *output) close() {
	o.stdout.flush()
	o.stderr.flush()
	o.endHandshake()
}

func (o *output) firstLine() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.first
}

// lastWords returns the end of standard error, as the tail of a message. Go
// gives the cause of a crash before the stacks, so that line is kept as well.
func (o *output) lastWords() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	lines := o.last
	if len(lines) == 0 {
		return ""
	}
	if o.cause != "" && !slices.Contains(lines, o.cause) {
		lines = append([]string{o.cause, "..."}, lines...)
	}
	return "; its last output:\n    " + strings.Join(lines, "\n    ")
}

// lineWriter hands on each line that is not blank.
type lineWriter struct {
	take    func(line string)
	pending []byte
}

func (w *lineWriter) Write(data []byte) (int, error) {
	for piece := range bytes.Lines(data) {
		if w.pending = append(w.pending, piece...); piece[len(piece)-1] == '\n' || len(w.pending) >= maxLineBytes {
			w.flush()
		}
	}
	return len(data), nil
}

func (w *lineWriter) flush() {
	if line := bytes.TrimRight(w.pending, " \t\r\n"); len(line) > 0 {
		w.take(string(line))
	}
	w.pending = w.pending[:0]
}
