package outfile

import "os"

// writebackStep is how much is appended before the kernel is asked to start
// writing it, so that the last sync has little left to wait for.
const writebackStep = 4 << 20

// writeback has the kernel write a new file as it grows.
type writeback struct {
	file          *os.File
	size, flushed int64
}

func (w *writeback) Write(data []byte) (int, error) {
	n, err := w.file.Write(data)
	w.grown(int64(n))
	return n, err
}

// grown takes note of bytes that were appended to the file.
func (w *writeback) grown(bytes int64) {
	if w.size += bytes; w.size-w.flushed >= writebackStep {
		startWriteback(w.file, w.flushed, w.size-w.flushed)
		w.flushed = w.size
	}
}
