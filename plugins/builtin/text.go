package builtin

import "github.com/millrace/millrace/plugins/internal/textfile"

// Text returns the text of a file as the built-in writers store it: compressed
// if its path says so, and in the named encoding, or else in UTF-8.
func Text(path, encoding string, data []byte) (string, error) {
	return textfile.Text(path, encoding, data)
}
