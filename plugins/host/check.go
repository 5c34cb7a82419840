package host

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/millrace/millrace/core/artifact"
	"github.com/millrace/millrace/core/fault"
	"github.com/millrace/millrace/core/record"
	"github.com/millrace/millrace/plugins"
	"github.com/millrace/millrace/plugins/internal/protocol"
)

// The engine indexes by what an artifact returns and counts records by it, so
// nothing from a plugin reaches the engine unchecked.

func checkInfos(infos []plugins.Info) error {
	if len(infos) == 0 {
		return errors.New("it offers no artifact")
	}
	for _, info := range infos {
		if info.Role == "" || info.Name == "" {
			return errors.New("an artifact lacks its role or name")
		}
		if slices.ContainsFunc(info.Classes, func(c fault.Class) bool { return len(c) == 0 }) {
			return fmt.Errorf("the %s has an error class without a name", title(info))
		}
	}
	return nil
}

func checkSchema(schema record.Schema) error {
	if len(schema) == 0 {
		return errors.New("the schema has no columns")
	}
	seen := make(map[string]bool, len(schema))
	for _, field := range schema {
		if err := new(record.Kind).UnmarshalText([]byte(field.Kind)); err != nil {
			return fmt.Errorf("column %q: %w", field.Name, err)
		}
		if seen[field.Name] {
			return fmt.Errorf("two columns are named %q", field.Name)
		}
		seen[field.Name] = true
	}
	return nil
}

func checkMade(made protocol.Made) error {
	if len(made.Takes) == 0 {
		return nil
	}
	return checkSchema(made.Takes)
}

func checkCut(cut artifact.Cut, schema record.Schema, atEnd bool) error {
	held := cut.Batch.Len() + len(cut.Bad)
	switch raw := len(cut.Format) > 0; {
	case cut.Ignored < 0 || !(cut.Progress >= 0):
		return errors.New("ignored and progress must be 0 or more")
	case atEnd && (cut.Count != 0 || held != 0 || len(cut.Raw) != 0):
		return errors.New("records came with the end of the input; return them first")
	case atEnd:
		return nil
	case cut.Count < 1:
		return fmt.Errorf("a cut counts %d records, and is not the end of the input", cut.Count)
	case raw && held != 0, !raw && len(cut.Raw) != 0:
		return errors.New("a cut must have either a format and raw bytes, or a batch")
	case raw:
		return nil
	case cut.Count != held:
		return fmt.Errorf("a cut counts %d records, but has %d good and %d bad ones", cut.Count, cut.Batch.Len(), len(cut.Bad))
	case len(cut.Origins) != 0 && len(cut.Origins) != cut.Batch.Len():
		return fmt.Errorf("a cut has %d origins for %d good records", len(cut.Origins), cut.Batch.Len())
	}
	failures := make([]artifact.Failure, len(cut.Bad))
	for i, bad := range cut.Bad {
		failures[i] = bad.Failure
	}
	return cmp.Or(cut.Batch.Fits(schema), checkFailures(failures, cut.Count))
}

// checkOutcomes checks that each of so many records has one outcome, and each
// kept one its values.
func checkOutcomes(out protocol.Output, records int) error {
	if err := checkFailures(out.Failures, records); err != nil {
		return err
	}
	sent := len(out.Batch) > 0 || len(out.Sources) == 0 // or else all columns are the input's
	switch {
	case out.Kept == nil && len(out.Failures) > 0:
		return errors.New("there are failures, and no list of the kept records")
	case out.Kept == nil && sent && out.Batch.Len() != records:
		return fmt.Errorf("%d of %d records came back, and no list of the kept ones", out.Batch.Len(), records)
	case out.Kept != nil && sent && out.Batch.Len() != len(out.Kept):
		return fmt.Errorf("%d records are listed as kept, but the batch has %d", len(out.Kept), out.Batch.Len())
	}
	previous := -1
	for _, index := range out.Kept {
		if int(index) <= previous || int(index) >= records {
			return misplaced("kept", int(index), records)
		}
		previous = int(index)
	}
	for _, failure := range out.Failures {
		if _, kept := slices.BinarySearch(out.Kept, int32(failure.Index)); kept {
			return fmt.Errorf("record %d is both kept and failed", failure.Index)
		}
	}
	return nil
}

func checkFailures(failures []artifact.Failure, records int) error {
	previous := -1
	for _, failure := range failures {
		if failure.Index <= previous || failure.Index >= records {
			return misplaced("failed", failure.Index, records)
		}
		if previous = failure.Index; failure.Error == nil {
			return fmt.Errorf("the failure of record %d has no error", failure.Index)
		}
	}
	return nil
}

func checkHookResult(result protocol.HookResult) error {
	if result.Timeout < 0 {
		return errors.New("timeout must be 0 or more")
	}
	return nil
}

func checkMapping(mapping artifact.Mapping) error {
	if mapping.Threads < 0 {
		return errors.New("threads must be 0 or more")
	}
	return nil
}

func misplaced(list string, index, records int) error {
	return fmt.Errorf("the indexes of %s records must ascend from 0 to at most %d, and %d does not", list, records-1, index)
}

// oneEach checks a list that has an answer for each of so many questions.
func oneEach[T any](asked int) func([]T) error {
	return func(answers []T) error {
		if len(answers) != asked {
			return fmt.Errorf("it gave %d answers, and was asked for %d", len(answers), asked)
		}
		return nil
	}
}

// shaped gives an empty batch the columns that a plugin may leave out.
func shaped(batch record.Batch, schema record.Schema) record.Batch {
	if len(batch) == 0 {
		return record.NewBatch(schema, 0)
	}
	return batch
}
