package command

import (
	"bytes"
	"context"
	"log/slog"
	"strings"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/plugins/internal/secret"
)

// maxLine is how many bytes of a line are logged.
const maxLine = 16 << 10

// output logs one of a program's streams, a line at a time and without secrets.
type output struct {
	log     *slog.Logger
	secrets secret.Set
	line    []byte
	cut     bool // line has lost its end
	// last is the latest line that was logged.
	last string
}

func newOutput(ctx context.Context, stream string, secrets secret.Set) *output {
	return &output{log: artifact.Logger(ctx).With("stream", stream), secrets: secrets.ByLine()}
}

func (o *output) Write(p []byte) (int, error) {
	for piece := range bytes.Lines(p) {
		text, ended := bytes.CutSuffix(piece, []byte("\n"))
		fits := min(len(text), maxLine-len(o.line))
		o.line, o.cut = append(o.line, text[:fits]...), o.cut || fits < len(text)
		if ended {
			o.flush()
		}
	}
	return len(p), nil
}

// flush ends the line.
func (o *output) flush() {
	var text string
	if o.cut {
		text = o.secrets.RemoveCut(string(o.line)) + "..."
	} else {
		text = strings.TrimRight(o.secrets.Remove(string(o.line)), " \t\r")
	}
	if o.line, o.cut = o.line[:0], false; text != "" {
		o.last = strings.ToValidUTF8(text, "\uFFFD")
		o.log.Info("command output", "line", o.last)
	}
}
