package format

import (
	"bufio"
	"bytes"
	"io"
	"os"
)

// An input is a buffered reader that knows its source, so that it can seek in a plain file.
type input struct {
	*bufio.Reader
	source io.Reader
}

func newInput(r io.Reader) input { return input{bufio.NewReaderSize(r, 1<<16), r} }

// skip passes over n bytes: in a plain file, without reading them.
func (in input) skip(n int) error {
	if file, ok := in.source.(io.Seeker); ok && n > in.Buffered() {
		if _, err := file.Seek(int64(n-in.Buffered()), io.SeekCurrent); err == nil {
			in.Reset(in.source)
			return nil
		}
	}
	_, err := in.Discard(n)
	return err
}

// whole returns all of the input, for a format that has its index at the end. Anything but a plain file is read into memory.
func (in input) whole() (_ io.ReaderAt, size int64, _ error) {
	if file, ok := in.source.(*os.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			return file, info.Size(), nil
		}
	}
	contents, err := io.ReadAll(in)
	return bytes.NewReader(contents), int64(len(contents)), err
}

// readBytes returns the next n bytes. It holds no more than r gives, whatever n is.
func readBytes(r io.Reader, n int) ([]byte, error) {
	contents, err := io.ReadAll(io.LimitReader(r, int64(n)))
	if err == nil && len(contents) < n {
		err = io.ErrUnexpectedEOF
	}
	return contents, err
}
