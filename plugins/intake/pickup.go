package intake

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/hook"
	"github.com/millrace/millrace/core/recap"
	"github.com/millrace/millrace/plugins/internal/secret"
	"github.com/millrace/millrace/plugins/internal/textfile"
	"github.com/millrace/millrace/plugins/move"
	"github.com/millrace/millrace/plugins/property"
)

// picker keeps no state but where files are. It checks all before it moves any, moves
// sidecars last, and reports from the folders. So it can be run again from any point.
type picker struct {
	PickUpConfig
	scope artifact.Scope
	dir   textfile.Folder
	// aside is this job instance's folder in Duplicates.
	aside string
	hide  func(error) error
}

func newPicker(ctx context.Context, config PickUpConfig) (artifact.Hook, error) {
	if len(config.From) == 0 {
		return nil, property.Errorf("from", "name at least one file")
	}
	config.Duplicates = cmp.Or(config.Duplicates, property.Path(filepath.Join(string(config.To), "duplicates")))
	for _, from := range config.From {
		drop := filepath.Dir(string(from))
		if drop == string(config.To) {
			return nil, property.Errorf("to", "the work folder must not be the drop folder")
		}
		for _, archive := range config.Archive {
			if inside, err := filepath.Rel(string(archive), drop); err == nil && filepath.IsLocal(inside) {
				return nil, property.Errorf("archive", "it holds the drop folder, so every file would be its own duplicate")
			}
		}
	}
	scope := artifact.ScopeOf(ctx)
	p := picker{PickUpConfig: config, scope: scope, dir: textfile.Folder(scope.Dir), hide: secret.Of(ctx).Hide}
	return hook.New(hook.Batchlet{Run: func(ctx context.Context) (string, error) {
		p.aside = filepath.Join(string(p.Duplicates), fmt.Sprint("instance-", artifact.JobOf(ctx).State().Instance))
		status, err := p.run(ctx)
		if ctx.Err() == nil {
			err = fault.Fatal.Wrap(err)
		}
		return status, p.hide(err)
	}})
}

// matches reports whether a path of the job stands for the name of a file.
func matches(from property.Path, file string) bool {
	pattern, name := filepath.Base(string(from)), filepath.Base(file)
	matched, _ := filepath.Match(pattern, name) // Find reports a bad pattern
	return matched || pattern == name
}

// wants reports whether the step picks up a file of that name.
func (p *picker) wants(file string) bool {
	return !isSidecar(file) && slices.ContainsFunc(p.From, func(from property.Path) bool { return matches(from, file) })
}

// wanted lists the files that paths stand for and that the step wants.
func (p *picker) wanted(paths ...property.Path) ([]string, error) {
	files, _, err := p.dir.Find(paths)
	return slices.DeleteFunc(files, func(file string) bool { return !p.wants(file) }), err
}

func allIn[P ~string](folder P) property.Path {
	return property.Path(filepath.Join(string(folder), "*"))
}

func (p *picker) run(ctx context.Context) (status string, _ error) {
	arrived, err := p.wanted(p.From...)
	if err != nil {
		return "", err
	}
	working, workErr := p.wanted(allIn(p.To))
	aside, asideErr := p.wanted(allIn(p.aside))
	sidecars, err := p.sidecars()
	if err := cmp.Or(workErr, asideErr, err); err != nil {
		return "", err
	}
	before := make([]fs.FileInfo, len(arrived))
	for i, file := range arrived {
		if before[i], err = os.Stat(file); err != nil {
			return "", err
		}
	}
	if err := cmp.Or(p.checkSums(ctx, sidecars, arrived), p.checkPresence(slices.Concat(arrived, working, aside))); err != nil {
		return "", err
	}
	fresh, repeated, notes, err := p.sort(ctx, working, aside, arrived)
	for i, file := range arrived {
		if changed := move.Unchanged(file, before[i]); err == nil && changed != nil {
			err = fmt.Errorf("%s: %w", p.dir.Shown(file), changed)
		}
	}
	if err == nil {
		err = p.moveAll(ctx, fresh, repeated, sidecars)
	}
	if err != nil {
		return "", err
	}
	for _, note := range notes {
		recap.Warn(ctx, p.hide(note).Error())
	}
	if working, err = p.wanted(allIn(p.To)); len(working) == 0 {
		status = NoFiles
	}
	recap.Count(ctx, "files picked up", int64(len(working)))
	recap.Count(ctx, "files set aside", int64(len(notes)))
	return status, err
}

func (p *picker) checkPresence(files []string) error {
	for _, from := range p.From {
		if !p.AllowMissing && !slices.ContainsFunc(files, func(file string) bool { return matches(from, file) }) {
			return fmt.Errorf("no file %s; correct `from`, or set `allow-missing: true` if there may be none", p.dir.Shown(string(from)))
		}
	}
	return nil
}

func (p *picker) checkSums(ctx context.Context, sidecars []sidecar, arrived []string) error {
	checked := map[string]bool{}
	for _, s := range sidecars {
		if err := p.check(ctx, s, checked); err != nil {
			return err
		}
	}
	for _, file := range arrived {
		if !checked[file] && p.Checksums == "required" {
			return fmt.Errorf("%s has no checksum, as in %s.sha256 or SHA256SUMS; run the job again when that has arrived, or set `checksums: optional`",
				p.dir.Shown(file), filepath.Base(file))
		}
	}
	return nil
}

// sort divides the files that have arrived by whether their content is new. It has a
// note for each that is or will be set aside.
func (p *picker) sort(ctx context.Context, working, aside, arrived []string) (fresh, repeated []string, notes []error, _ error) {
	seen, taken, noted := history{}, map[string]string{}, map[string]bool{}
	for _, archive := range p.Archive {
		if err := seen.noteArchive(ctx, string(archive), string(p.Duplicates)); err != nil {
			return nil, nil, nil, fmt.Errorf("%s: %w", p.dir.Shown(string(archive)), err)
		}
	}
	for i, file := range slices.Concat(working, aside, arrived) {
		content, err := contentOf(ctx, file)
		if err != nil {
			return nil, nil, nil, err
		}
		name, inDrop := filepath.Base(file), i >= len(working)+len(aside)
		target, earlier := filepath.Join(string(p.To), name), seen[content]
		switch {
		case i < len(working):
			taken[name] = content
			seen.note(content, file)
		case inDrop && taken[name] == content && exists(target): // a move that a crash cut short
			fresh = append(fresh, file)
		case inDrop && earlier == "" && taken[name] != "":
			return nil, nil, nil, fmt.Errorf("%s would replace %s, which has other content; rename or remove one of the two", p.dir.Shown(file), p.dir.Shown(target))
		case inDrop && earlier == "":
			fresh, taken[name], seen[content] = append(fresh, file), content, target
		default:
			if inDrop {
				repeated = append(repeated, file)
			}
			if !noted[name] {
				notes = append(notes, fmt.Errorf("%s was delivered before, as %s; it is set aside in %s",
					name, p.dir.Shown(cmp.Or(earlier, "a file that is gone")), p.dir.Shown(p.aside)))
			}
			noted[name] = true
		}
	}
	return fresh, repeated, notes, nil
}

func (p *picker) moveAll(ctx context.Context, fresh, repeated []string, sidecars []sidecar) error {
	if err := move.Into(ctx, p.scope, string(p.To), fresh); err != nil {
		return err
	}
	if err := move.Into(ctx, p.scope, p.aside, repeated); err != nil {
		return err
	}
	moving := map[string][]string{}
	for _, s := range sidecars {
		folder := p.folderFor(s)
		moving[folder] = append(moving[folder], s.path)
	}
	if err := move.Into(ctx, p.scope, string(p.To), moving[string(p.To)]); err != nil {
		return err
	}
	return move.Into(ctx, p.scope, p.aside, moving[p.aside])
}
