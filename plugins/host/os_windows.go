package host

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

func isExecutable(info fs.FileInfo) bool {
	return slices.Contains([]string{".exe", ".bat", ".cmd"}, strings.ToLower(filepath.Ext(info.Name())))
}

func socketRoot() string { return os.TempDir() }

func cpuTime(int) uint64 { return 0 }
