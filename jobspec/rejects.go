package jobspec

import (
	"context"
	"io"
	"path/filepath"
	"slices"

	"github.com/millrace/millrace/core/job"
	"github.com/millrace/millrace/core/outfile"
	"github.com/millrace/millrace/internal/rejectfile"
	"github.com/millrace/millrace/plugins"
	"github.com/millrace/millrace/plugins/property"
)

// reportRejects has a step write its reject-file, whose path it makes absolute.
func (b *builder) reportRejects(s *builtStep) error {
	if s.RejectFile = filepath.Clean(s.RejectFile); !filepath.IsAbs(s.RejectFile) {
		s.RejectFile = filepath.Join(b.env.Dir, s.RejectFile)
	}
	for _, other := range b.steps {
		if other.RejectFile == s.RejectFile {
			return property.Errorf("reject-file", "step %s writes this file too; give each step its own", other.Name)
		}
	}
	s.run.Report = func(ctx context.Context, key string, backlog job.Backlog) error {
		return outfile.Create(key, s.RejectFile, func(to io.Writer) error { return rejectfile.Write(ctx, to, backlog) })
	}
	return nil
}

func (c *checker) checkRejectFile(ctx context.Context) error {
	// The writer's patterns are wide where they stand for a partition's value, so only its plain paths count.
	isRead := slices.ContainsFunc(c.paths(ctx, plugins.RoleReader), func(pattern string) bool {
		matched, _ := filepath.Match(pattern, c.RejectFile)
		return matched || pattern == c.RejectFile
	})
	if c.RejectFile != "" && (isRead || slices.Contains(c.paths(ctx, plugins.RoleWriter), c.RejectFile)) {
		return property.Errorf("reject-file", "this is the step's input or output too; choose another path")
	}
	return nil
}
