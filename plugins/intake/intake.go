// Package intake has the batchlets that let a partner's files in: pick-up, which
// takes them from a drop folder, and verify, which checks their control totals.
package intake

import (
	"context"
	"errors"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/hook"
	"github.com/millrace/millrace/executioncontext"
	"github.com/millrace/millrace/plugins"
	"github.com/millrace/millrace/plugins/internal/secret"
	"github.com/millrace/millrace/plugins/property"
)

const (
	pickUpName = "pick-up"
	verifyName = "verify"
)

// NoFiles is the exit status of a pick-up that leaves nothing to load.
const NoFiles = "NO_FILES"

// PickUpConfig holds the properties of pick-up.
type PickUpConfig struct {
	From         []property.Path `prop:"from,required" doc:"A file or a glob in the drop folder, or a list of them. Checksum files are found beside them."`
	To           property.Path   `prop:"to,required" doc:"The work folder, which is made if need be."`
	Archive      []property.Path `doc:"Folders that hold earlier deliveries, at any depth. A file whose content is in one of them is set aside."`
	Duplicates   property.Path   `doc:"The folder for the files that are set aside. Left out, duplicates in the work folder."`
	Checksums    string          `default:"required" enum:"required,optional" doc:"Whether every file must come with a checksum. One that has come is always checked."`
	AllowMissing bool            `doc:"Do not fail where a path matches no file. With nothing to load, the exit status is NO_FILES."`
}

// VerifyConfig holds the properties of verify.
type VerifyConfig struct {
	Reader plugins.Ref `prop:"reader,required" role:"reader" doc:"The reader whose whole input is checked, as against its header record and trailer."`
}

// Artifacts returns the batchlets.
func Artifacts() []plugins.Artifact {
	return []plugins.Artifact{
		secret.Track(plugins.Batchlet(pickUpName, newPicker)).WithDoc("Takes files from a drop folder, checks their checksums, and sets aside those that were delivered before."),
		plugins.Batchlet(verifyName, newVerifier).WithDoc("Checks a reader's input against its control totals, and loads nothing."),
	}
}

// PickUp refers to that batchlet from a job that is defined in Go.
func PickUp(config PickUpConfig) plugins.Ref { return plugins.Use(pickUpName, config) }

// Verify refers to that batchlet from a job that is defined in Go.
func Verify(config VerifyConfig) plugins.Ref { return plugins.Use(verifyName, config) }

func newVerifier(ctx context.Context, config VerifyConfig) (artifact.Hook, error) {
	reader, err := plugins.Inner[artifact.Reader](ctx, plugins.RoleReader, config.Reader)
	if err != nil {
		return nil, property.At(err, "reader")
	}
	verifier, ok := reader.(artifact.Verifier)
	if !ok {
		return nil, errors.Join(property.Errorf("reader", "the reader %s cannot verify its input", config.Reader.Name), artifact.Close(reader))
	}
	partition := artifact.ScopeOf(ctx).Partition
	return hook.New(hook.Batchlet{
		Run: func(ctx context.Context) (string, error) {
			err := verifier.Verify(ctx, []executioncontext.Context{partition})
			if errors.Is(err, errors.ErrUnsupported) {
				err = property.Errorf("reader", "there is nothing to verify; describe the file's `trailer` or `header-record`")
			}
			return "", err
		},
		Close: func() error { return artifact.Close(reader) },
	})
}
