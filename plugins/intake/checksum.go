package intake

import (
	"crypto/md5"  //nolint:gosec // partners choose it, against accidents
	"crypto/sha1" //nolint:gosec // likewise
	"crypto/sha256"
	"crypto/sha512"
	"errors"
	"fmt"
	"hash"
	"io"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxSidecar bounds a checksum file, at about 100,000 lines.
const maxSidecar = 16 << 20

var (
	// A sidecar is named after its file, or is a list for its folder.
	sidecarName = regexp.MustCompile(`(?i)^(?:(.+)\.(?:md5|sha1|sha256|sha512)(?:sums?)?|(?:md5|sha1|sha256|sha512|check)sums?)(?:\.txt)?$`)
	// The lines of sha256sum, with or without a name, and those of BSD and OpenSSL.
	plainLine  = regexp.MustCompile(`^\\?([[:xdigit:]]{32,})(?:\s+\*?(.+))?$`)
	taggedLine = regexp.MustCompile(`^[\w-]+ ?\((.+)\) ?= ?([[:xdigit:]]+)$`)
)

func isSidecar(file string) bool { return sidecarName.MatchString(filepath.Base(file)) }

// checksum is one line of a sidecar.
type checksum struct {
	// name is the file's, without any folder. It is empty if the line has none.
	name string
	sum  string
	line int
}

// newHash returns the algorithm that a checksum's length shows, or nil.
func (c checksum) newHash() hash.Hash {
	switch len(c.sum) {
	case 2 * md5.Size:
		return md5.New() //nolint:gosec // see the import
	case 2 * sha1.Size:
		return sha1.New() //nolint:gosec // see the import
	case 2 * sha256.Size:
		return sha256.New()
	case 2 * sha512.Size:
		return sha512.New()
	}
	return nil
}

func readSidecar(file string) ([]checksum, error) {
	f, err := os.Open(file)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(f, unicode.BOMOverride(transform.Nop)), maxSidecar+1))
	if err != nil {
		return nil, err
	}
	if len(text) > maxSidecar {
		return nil, fmt.Errorf("a checksum file may have %d MiB at most", maxSidecar>>20)
	}
	return parseSidecar(string(text))
}

func parseSidecar(text string) (sums []checksum, _ error) {
	for i, line := range strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n", "\x1a", "").Replace(text), "\n") {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			continue
		}
		c := checksum{line: i + 1}
		if m := plainLine.FindStringSubmatch(line); m != nil {
			c.sum, c.name = m[1], m[2]
		} else if m := taggedLine.FindStringSubmatch(line); m != nil {
			c.sum, c.name = m[2], m[1]
		}
		if c.newHash() == nil {
			return nil, fmt.Errorf("line %d is %.200q; expected an MD5, SHA-1, SHA-256 or SHA-512 checksum and a name, as sha256sum writes them", c.line, line)
		}
		// The sender's folder is not ours, and a dash stands for its standard input.
		if c.name = path.Base(strings.ReplaceAll(c.name, `\`, "/")); !filepath.IsLocal(c.name) || c.name == "." || c.name == "-" || c.name == "stdin" {
			c.name = ""
		}
		c.sum = strings.ToLower(c.sum)
		sums = append(sums, c)
	}
	if len(sums) == 0 {
		return nil, errors.New("has no checksum; fetch it again")
	}
	return sums, nil
}
