// Package partitioner has the partitioners that need no reader: range, files
// and list.
package partitioner

import (
	"github.com/millrace/millrace/plugins"
	"github.com/millrace/millrace/plugins/property"
)

const (
	rangeName = "range"
	filesName = "files"
	listName  = "list"
)

// RangeConfig holds the properties of range. They are pointers since 0 is a bound
// like any other.
type RangeConfig struct {
	From *int64 `prop:"from,required" doc:"The first number."`
	To   *int64 `prop:"to,required" doc:"The last number."`
}

// FilesConfig holds the properties of files.
type FilesConfig struct {
	Path         []property.Path `prop:"path,required" doc:"A file or a glob, or a list of them."`
	AllowMissing bool            `doc:"Accept a path that matches no file."`
}

// ListConfig holds the properties of list.
type ListConfig struct {
	Partitions []property.Map[string] `doc:"The values of each partition."`
	Count      *int                   `doc:"How many partitions there are. Left out, as many as are listed, or one without a list."`
}

// Artifacts returns the partitioners.
func Artifacts() []plugins.Artifact {
	return []plugins.Artifact{
		plugins.Partitioner(rangeName, newRange).WithDoc("Splits whole numbers evenly, into partitions with the values from and to."),
		plugins.Partitioner(filesName, newFiles).WithDoc("Makes a partition of each file, with the values file, name and stem."),
		withoutSecrets(plugins.Partitioner(listName, newList)).WithDoc("Makes the partitions that the job lists."),
	}
}

// Range refers to the partitioner range from a job that is defined in Go.
func Range(from, to int64) plugins.Ref { return plugins.Use(rangeName, RangeConfig{&from, &to}) }

// Files refers to the partitioner files from a job that is defined in Go.
func Files(config FilesConfig) plugins.Ref { return plugins.Use(filesName, config) }

// List refers to the partitioner list from a job that is defined in Go.
func List(config ListConfig) plugins.Ref { return plugins.Use(listName, config) }
