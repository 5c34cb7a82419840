package service

import (
	"cmp"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/millrace/millrace/core/job"
	"github.com/millrace/millrace/internal/api"
	"github.com/millrace/millrace/internal/suggest"
	"github.com/millrace/millrace/jobspec"
)

// Anywhere is the [Catalog] of the command line: jobs that are compiled in, and any file.
type Anywhere struct{ jobspec.Library }

// FindAgain implements [Catalog].
func (a Anywhere) FindAgain(call job.Call) (*jobspec.Definition, error) {
	return a.Find(cmp.Or(call.File, call.Name))
}

// Folder is the [Catalog] of a controller: jobs that are compiled in, and the
// files that lie directly in one folder. A link is followed only within it.
type Folder struct {
	Path     string
	Compiled []jobspec.Job

	mu    sync.Mutex
	known map[string]folderEntry // by file, so that a launch parses only its own
}

type folderEntry struct {
	info fs.FileInfo
	job  api.Job
}

var jobExtensions = []string{".yaml", ".yml", ".xml"}

func isJobFile(name string) bool {
	return !strings.HasPrefix(name, ".") && slices.Contains(jobExtensions, strings.ToLower(filepath.Ext(name)))
}

func stem(file string) string { return strings.TrimSuffix(file, filepath.Ext(file)) }

// List describes the jobs, broken ones too.
func (f *Folder) List() (jobs []api.Job, _ error) {
	for _, compiled := range f.Compiled {
		definition, err := compiled.Definition()
		jobs = append(jobs, describe(api.Job{Name: compiled.Name}, definition, err))
	}
	root, err := os.OpenRoot(f.Path)
	if os.IsNotExist(err) {
		return jobs, nil
	} else if err != nil {
		return nil, err
	}
	defer root.Close()
	files, err := fs.ReadDir(root.FS(), ".")
	f.mu.Lock()
	defer f.mu.Unlock()
	known := make(map[string]folderEntry, len(files))
	for _, file := range files {
		name := file.Name()
		if !isJobFile(name) || file.IsDir() {
			continue
		}
		entry := f.known[name]
		if info, _ := root.Stat(name); !unchanged(entry.info, info) { // load tells why there is none
			definition, err := f.load(name)
			entry = folderEntry{info, describe(api.Job{Name: stem(name), File: name}, definition, err)}
		}
		known[name], jobs = entry, append(jobs, entry.job)
	}
	f.known = known
	return jobs, err
}

func unchanged(before, now fs.FileInfo) bool {
	return os.SameFile(before, now) && before.ModTime().Equal(now.ModTime()) && before.Size() == now.Size() && before.Mode() == now.Mode()
}

func describe(j api.Job, definition *jobspec.Definition, err error) api.Job {
	if j.Parameters = []api.Parameter{}; err != nil {
		j.Error = jobspec.Mask(err.Error())
		return j
	}
	j.Name, j.Description, j.Startable = definition.Name, definition.Description, true
	for _, pair := range definition.Parameters {
		p := pair.Value
		if p.Secret || jobspec.Mask(p.Default) != p.Default {
			p.Default = ""
		}
		j.Parameters = append(j.Parameters, api.Parameter{
			Name: pair.Key, Description: p.Description, Default: p.Default, Required: p.Required,
			Identifying: !p.Secret && (p.Identifying == nil || *p.Identifying), Secret: p.Secret,
		})
	}
	return j
}

// Find takes a file's name, a job's, or a file's without its extension, in that order.
func (f *Folder) Find(name string) (*jobspec.Definition, error) {
	if at := slices.IndexFunc(f.Compiled, func(j jobspec.Job) bool { return j.Name == name }); at >= 0 {
		return f.Compiled[at].Definition()
	}
	jobs, err := f.List()
	if err != nil {
		return nil, err
	}
	var names, ambiguous []string
	for _, matches := range []func(api.Job) bool{
		func(j api.Job) bool { return j.File == name },
		func(j api.Job) bool { return j.Name == name },
		func(j api.Job) bool { return stem(j.File) == name },
	} {
		var files []string
		for _, j := range jobs {
			if names = append(names, j.Name); j.File != "" && matches(j) {
				files = append(files, j.File)
			}
		}
		if len(files) == 1 {
			return f.load(files[0])
		} else if len(files) > 1 {
			ambiguous = files
		}
	}
	if ambiguous != nil {
		return nil, api.Mistakef("%q may mean any of %s; name the file", name, strings.Join(ambiguous, ", "))
	}
	hint := "give its name, and not a path"
	if slices.Sort(names); !strings.ContainsAny(name, `/\`) {
		hint = suggest.Hint(name, slices.Compact(names))
	}
	return nil, api.Problemf(http.StatusNotFound, api.ReasonNotFound, "the folder of jobs has no job %.200q; %s", name, hint)
}

// FindAgain refuses a job whose file lies elsewhere.
func (f *Folder) FindAgain(call job.Call) (*jobspec.Definition, error) {
	if call.File == "" && slices.ContainsFunc(f.Compiled, func(j jobspec.Job) bool { return j.Name == call.Name }) {
		return f.Find(call.Name)
	}
	own, _ := os.Stat(f.Path) // what is not there is not the same
	its, _ := os.Stat(filepath.Dir(call.File))
	if !os.SameFile(own, its) || !isJobFile(filepath.Base(call.File)) {
		return nil, api.Problemf(http.StatusForbidden, api.ReasonForbidden, "%s is not in the controller's folder of jobs; "+
			"give the command without --server, where the job ran", cmp.Or(call.File, "job "+call.Name))
	}
	return f.load(filepath.Base(call.File))
}

func (f *Folder) load(name string) (*jobspec.Definition, error) {
	path := filepath.Join(f.Path, name)
	root, err := os.OpenRoot(f.Path)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	if info, err := root.Stat(name); err != nil || !info.Mode().IsRegular() {
		return nil, &jobspec.Error{File: path, Err: fmt.Errorf("expected a file, or a relative link to one within the folder: %w", cmp.Or(err, fs.ErrInvalid))}
	}
	file, err := root.Open(name)
	if err != nil {
		return nil, &jobspec.Error{File: path, Err: err}
	}
	defer file.Close()
	return jobspec.Read(path, file)
}
