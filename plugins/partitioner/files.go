package partitioner

import (
	"context"

	"github.com/millrace/millrace/core/artifact"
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

func (f files) Partition(context.Context, int) ([]executioncontext.Context, error) {
	paths, err := f.input.Files(f.dir)
	partitions := make([]executioncontext.Context, len(paths))
	for i, path := range paths {
		partitions[i] = textfile.Describe(path)
	}
	return partitions, err
}

func (f files) PartitionNames(_ context.Context, partitions []executioncontext.Context) ([]string, error) {
	names := make([]string, len(partitions))
	for i, values := range partitions {
		names[i] = f.dir.Shown(executioncontext.Get[string](values, "file"))
	}
	return names, nil
}
