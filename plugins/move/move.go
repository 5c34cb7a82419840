// Package move has the batchlet move, which moves or archives files.
//
// It never replaces a file, and removes one only when its whole content is
// durable at the target. So it can be run again from any point.
package move

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/hook"
	"github.com/millrace/millrace/plugins"
	"github.com/millrace/millrace/plugins/internal/secret"
	"github.com/millrace/millrace/plugins/internal/textfile"
	"github.com/millrace/millrace/plugins/property"
)

const (
	name       = "move"
	gzipSuffix = ".gz"
)

// Config holds the batchlet's properties.
type Config struct {
	From         []property.Path `prop:"from,required" doc:"A file or a glob, or a list of them."`
	To           property.Path   `prop:"to,required" doc:"The folder to move them into, which is made if need be."`
	Gzip         bool            `doc:"Compress each file, and add .gz to its name."`
	AllowMissing bool            `doc:"Accept a path that matches no file."`
}

// Artifacts returns the batchlet.
func Artifacts() []plugins.Artifact {
	return []plugins.Artifact{secret.Track(plugins.Batchlet(name, newMover)).WithDoc("Moves or archives files, and never replaces one.")}
}

// Files refers to the batchlet from a job that is defined in Go.
func Files(config Config) plugins.Ref { return plugins.Use(name, config) }

type mover struct {
	Config
	dir     textfile.Folder
	scratch scratch
}

func newMover(ctx context.Context, config Config) (artifact.Hook, error) {
	if len(config.From) == 0 {
		return nil, property.Errorf("from", "name at least one file")
	}
	scope, secrets := artifact.ScopeOf(ctx), secret.Of(ctx)
	m := mover{config, textfile.Folder(scope.Dir), scratchOf(string(config.To), scope)}
	return hook.New(hook.Batchlet{Run: func(ctx context.Context) (string, error) {
		err := m.run(ctx)
		if ctx.Err() == nil {
			err = fault.Fatal.Wrap(err)
		}
		return "", secrets.Hide(err)
	}})
}

// Into moves files into a folder as the batchlet does, for the step of that scope.
func Into(ctx context.Context, scope artifact.Scope, folder string, files []string) error {
	if len(files) == 0 {
		return nil
	}
	m := mover{Config{To: property.Path(folder)}, textfile.Folder(scope.Dir), scratchOf(folder, scope)}
	if err := m.scratch.prepare(); err != nil {
		return err
	}
	return m.moveAll(ctx, files)
}

func (m mover) moveAll(ctx context.Context, files []string) error {
	for _, file := range files {
		if err := m.move(ctx, file); err != nil {
			return fmt.Errorf("move %s: %w", m.dir.Shown(file), err)
		}
	}
	return nil
}

func (m mover) run(ctx context.Context) error {
	files, unmatched, err := m.dir.Find(m.From)
	if err != nil {
		return err
	}
	receipt := fmt.Sprintf("instance %d\n%x\n", artifact.JobOf(ctx).State().Instance, digest(fmt.Sprint(m.From)))
	for _, path := range unmatched {
		if !m.AllowMissing && !m.movedBefore(path, receipt) {
			return fmt.Errorf("no file %s; correct `from`, or set `allow-missing: true` if there may be none", m.dir.Shown(path))
		}
	}
	if files, err = m.pending(files); err != nil || len(files) == 0 {
		return err
	}
	if err := m.scratch.prepare(); err != nil {
		return err
	}
	if m.needsReceipt() {
		if err := m.scratch.leave(receipt); err != nil {
			return err
		}
	}
	if err := m.moveAll(ctx, files); err != nil {
		return err
	}
	artifact.Logger(ctx).Info("moved files", "files", len(files))
	return nil
}

// movedBefore reports whether an earlier run took what path stood for. Only a
// receipt can say so for a glob, which older files in the folder match as well.
func (m mover) movedBefore(path, receipt string) bool {
	_, err := os.Lstat(m.target(path))
	return err == nil || textfile.IsPattern(path) && m.scratch.has(receipt)
}

func (m mover) needsReceipt() bool {
	return !m.AllowMissing && slices.ContainsFunc(m.From, func(path property.Path) bool {
		_, err := os.Stat(string(path)) // an existing name is no glob
		return err != nil && textfile.IsPattern(string(path))
	})
}

// pending leaves out the files that are where they belong, and refuses two that
// would have one name.
func (m mover) pending(files []string) (pending []string, _ error) {
	sources := map[string]string{}
	for _, file := range files {
		if sameFolder(filepath.Dir(file), string(m.To)) && (!m.Gzip || strings.HasSuffix(file, gzipSuffix)) {
			continue
		}
		target := m.target(file)
		if other, taken := sources[target]; taken {
			return nil, fmt.Errorf("both %s and %s would become %s", m.dir.Shown(other), m.dir.Shown(file), m.dir.Shown(target))
		}
		sources[target], pending = file, append(pending, file)
	}
	return pending, nil
}

func (m mover) target(file string) string {
	target := filepath.Join(string(m.To), filepath.Base(file))
	if m.Gzip {
		return target + gzipSuffix
	}
	return target
}

func sameFolder(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
