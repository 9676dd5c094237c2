package format

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"

	"github.com/reef/reef/internal/memory"
)

// sampleSize is how much of a text is seen before any of it is read.
const sampleSize = 1 << 18

// newText returns the text of r in UTF-8, with lines that end in LF or CRLF.
func newText(r io.Reader, o Options) (*bufio.Reader, error) {
	text := bufio.NewReaderSize(r, sampleSize)
	first, _ := text.Peek(1)
	if len(first) > 0 && first[0] >= 0xef { // as byte order marks start
		text = bufio.NewReaderSize(transform.NewReader(text, unicode.BOMOverride(transform.Nop)), sampleSize)
	}
	sample, err := o.peek(text, sampleSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if bytes.IndexByte(sample, 0) >= 0 {
		return nil, errors.New("this is not a text table; if it is .npy, .npz, Parquet, MATLAB, IDX or CIFAR, set data.format, and otherwise save it as CSV")
	}
	if bytes.Count(sample, []byte("\r")) > 2*bytes.Count(sample, []byte("\n")) { // lines end in CR alone
		text = bufio.NewReaderSize(replacing(text, '\r', '\n'), sampleSize)
	}
	return text, nil
}

func replacing(r io.Reader, old, replacement rune) io.Reader {
	return transform.NewReader(r, runes.Map(func(c rune) rune {
		if c == old {
			return replacement
		}
		return c
	}))
}

// readLine returns a line with its end, if it has one, or else io.EOF.
func readLine(r *bufio.Reader) (string, error) {
	const cost = 48 // of each byte, once a line is cut into cells
	var line strings.Builder
	for {
		part, err := r.ReadSlice('\n')
		line.Write(part)
		if errors.Is(err, io.EOF) && line.Len() > 0 {
			return line.String(), nil
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return line.String(), err
		}
		if line.Len() > 1<<20 {
			if err := memory.Check(cost*float64(line.Len()), "one line", "check that the file is a table with a row on each line"); err != nil {
				return "", err
			}
		}
	}
}
