package host

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const sumsFile = "SHA256SUMS"

// verify returns an error if the folder of path has a list of checksums that
// does not vouch for the file as it is now. A listed file that is no plugin may
// be a library of this one, and must match too.
func verify(path string) error {
	dir, name := filepath.Split(path)
	list, err := os.ReadFile(dir + sumsFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	sums, err := parseSums(string(list))
	if err != nil {
		return err
	}
	if sums[name] == "" {
		return fmt.Errorf("%s does not list it; if you trust it, run in its folder: sha256sum %s >> %[1]s", sumsFile, name)
	}
	for _, file := range slices.Sorted(maps.Keys(sums)) {
		if file != name && (file == sumsFile || filepath.Base(file) == file && isPlugin(dir+file)) {
			continue
		}
		switch got, err := checksum(dir + file); {
		case errors.Is(err, fs.ErrNotExist) && file != name: // as a plugin that has been taken out
		case err != nil:
			return err
		case !strings.EqualFold(got, sums[file]):
			return fmt.Errorf("%s: its checksum is %s, but %s lists %s; restore the file, or update the list if you trust it", file, got, sumsFile, sums[file])
		}
	}
	return nil
}

func checksum(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return hex.EncodeToString(hash.Sum(nil)), err
}

// parseSums reads the output of sha256sum. Of two lines for one file, the later counts.
func parseSums(list string) (map[string]string, error) {
	sums := map[string]string{}
	for i, line := range strings.Split(strings.TrimPrefix(list, "\ufeff"), "\n") {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		sum, file, _ := strings.Cut(line, " ")
		if digest, err := hex.DecodeString(sum); err != nil || len(digest) != sha256.Size || file == "" {
			return nil, fmt.Errorf("%s:%d: expected a checksum and a file name, as sha256sum prints them", sumsFile, i+1)
		}
		sums[filepath.Clean(strings.TrimLeft(file, " *"))] = sum
	}
	return sums, nil
}
