package textfile

import (
	"bytes"
	"io"

	"golang.org/x/text/transform"
)

// Text undoes what an [Output] has done to the whole of a file.
func Text(path, encodingName string, data []byte) (string, error) {
	var source io.Reader = bytes.NewReader(data)
	if c, ok := compressionOf(path); ok {
		unpacked, err := c.open(source)
		if err != nil {
			return "", err
		}
		defer unpacked.Close()
		source = unpacked
	}
	encoding, err := charset(encodingName)
	if err != nil {
		return "", err
	}
	if encoding != nil {
		source = transform.NewReader(source, toUTF8(encoding))
	}
	text, err := io.ReadAll(source)
	return string(text), err
}
