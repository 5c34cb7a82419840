package host

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

const sumsFile = "SHA256SUMS"

// verify returns an error if the folder of path has a list of checksums that
// does not vouch for the file as it is now.
func verify(path string) error {
	dir, name := filepath.Split(path)
	list, err := os.ReadFile(dir + sumsFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	want, err := listedSum(string(list), name)
	if err != nil {
		return err
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	hash := sha256.New()
	if _, err := io.Copy(hash, file); err != nil {
		return err
	}
	if got := hex.EncodeToString(hash.Sum(nil)); !strings.EqualFold(got, want) {
		return fmt.Errorf("its checksum is %s, but %s lists %s; restore the file, or update the list if you trust it", got, sumsFile, want)
	}
	return nil
}

// listedSum finds a file in the output of sha256sum.
func listedSum(list, name string) (string, error) {
	for i, line := range strings.Split(strings.TrimPrefix(list, "\ufeff"), "\n") {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		sum, file, _ := strings.Cut(line, " ")
		if digest, err := hex.DecodeString(sum); err != nil || len(digest) != sha256.Size || file == "" {
			return "", fmt.Errorf("%s:%d: expected a checksum and a file name, as sha256sum prints them", sumsFile, i+1)
		}
		if filepath.Clean(strings.TrimLeft(file, " *")) == name {
			return sum, nil
		}
	}
	return "", fmt.Errorf("%s does not list it; if you trust it, run in its folder: sha256sum %s >> %[1]s", sumsFile, name)
}
