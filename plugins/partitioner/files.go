package partitioner

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"strconv"

	"github.com/cespare/xxhash/v2"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/executioncontext"
	"github.com/millrace/millrace/plugins/internal/textfile"
	"github.com/millrace/millrace/plugins/property"
)

type files struct {
	input textfile.Input
	dir   textfile.Folder
}

func newFiles(ctx context.Context, config FilesConfig) (artifact.Partitioner, error) {
	if len(config.Path) == 0 {
		return nil, property.Errorf("path", "name at least one file")
	}
	return files{textfile.Input{Paths: config.Path, AllowMissing: config.AllowMissing}, textfile.Folder(artifact.ScopeOf(ctx).Dir)}, nil
}

// keyContent is the partition value that holds a hash of the file.
const keyContent = "content"

func (f files) Partition(ctx context.Context, _ int) ([]executioncontext.Context, error) {
	paths, err := f.input.Files(f.dir)
	if err != nil {
		return nil, err
	}
	partitions := make([]executioncontext.Context, len(paths))
	for i, path := range paths {
		content, err := contentOf(ctx, path)
		if err != nil {
			return nil, err
		}
		partitions[i] = textfile.Describe(path).With(executioncontext.Set(keyContent, content))
	}
	return partitions, nil
}

// Relocate refuses a file that has changed since its partition was done. That of
// an unfinished one is left to its reader, which knows how much is committed.
func (f files) Relocate(ctx context.Context, plan []artifact.Planned) ([]executioncontext.Context, error) {
	partitions := make([]executioncontext.Context, len(plan))
	for i, p := range plan {
		path := executioncontext.Get[string](p.Values, "file")
		content, err := contentOf(ctx, path)
		switch partitions[i] = p.Values; {
		case errors.Is(err, fs.ErrNotExist): // its partition may have moved it away
		case err != nil:
			return nil, err
		case content == executioncontext.Get[string](p.Values, keyContent):
		case p.Done:
			return nil, fault.Fatal.Errorf("%s has changed, and its partition is done already; restore the input, or start over with --new", f.dir.Shown(path))
		default:
			partitions[i] = p.Values.With(executioncontext.Set(keyContent, content))
		}
	}
	return partitions, nil
}

func contentOf(ctx context.Context, path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	defer context.AfterFunc(ctx, func() { _ = file.Close() })() // which ends the copy
	hash := xxhash.New()
	_, err = io.Copy(hash, file)
	return strconv.FormatUint(hash.Sum64(), 16), cmp.Or(context.Cause(ctx), err)
}

func (f files) PartitionNames(_ context.Context, partitions []executioncontext.Context) ([]string, error) {
	names := make([]string, len(partitions))
	for i, values := range partitions {
		names[i] = f.dir.Shown(executioncontext.Get[string](values, "file"))
	}
	return names, nil
}
