// Package console writes for people: logs, a status line below them, and tables.
package console

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/term"
)

// Console is a stream of lines that, on a terminal, keeps a status line below
// them. It is safe for concurrent use.
type Console struct {
	file     *os.File
	terminal bool

	mu     sync.Mutex
	status string
	parts  map[string]string // of status, by their owners
}

// New returns the console on file.
func New(file *os.File) *Console {
	return &Console{file: file, parts: map[string]string{}, terminal: term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"}
}

// IsTerminal reports whether there can be a status line.
func (c *Console) IsTerminal() bool { return c.terminal }

const eraseLine = "\r\x1b[K"

// Write writes whole lines.
func (c *Console) Write(lines []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.status == "" {
		return c.file.Write(lines)
	}
	_, err := fmt.Fprintf(c.file, "%s%s%s", eraseLine, lines, c.status)
	return len(lines), err
}

// Println writes a message that may hold anyone's text.
func (c *Console) Println(message string) { fmt.Fprintln(c, Clean(message)) }

// Status replaces one owner's part of the status line. An empty one is removed.
func (c *Console) Status(owner, part string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.parts[owner] = part; part == "" {
		delete(c.parts, owner)
	}
	line := strings.Join(slices.Sorted(maps.Values(c.parts)), " | ")
	if line == c.status {
		return
	}
	if width, _, err := term.GetSize(int(c.file.Fd())); err == nil && width > 1 {
		line = fmt.Sprintf("%.*s", width-1, line)
	}
	c.status = line
	fmt.Fprint(c.file, eraseLine+line)
}

// Clean spells out the characters that would command a terminal.
func Clean(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			fmt.Fprintf(&out, `\x%02x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}
