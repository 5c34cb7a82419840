//go:build !linux

package move

// renameNew renames a file within one file system, unless the name is taken.
func renameNew(from, to string) error { return relink(from, to) }
