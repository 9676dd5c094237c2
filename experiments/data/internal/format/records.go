package format

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/reef/reef/internal/settings"
)

// A record is a line of a text table, without padding or empty cells at its end.
type record struct {
	line  int
	cells []string
	width int // with the empty cells
	gap   int // the line of a row of empty cells just above it, or 0
}

// records splits a text table into records, passing over blank lines.
type records struct {
	text      *bufio.Reader
	piped     bool
	delimiter rune
	line      int   // the last that was read
	quoted    bool  // that line had quotes
	failure   error // that ended the reading
	warnf     func(format string, args ...any)
	warned    bool     // of a stray quote
	spare     []string // the cells of the record taken last, to use again
	comment   string   // the last of those lines, if it is one
	ahead     []record // read, but not yet taken
}

func newRecords(r io.Reader, o Options) (*records, error) {
	text, err := newText(r, o)
	if err != nil {
		return nil, err
	}
	s := &records{warnf: o.warnf, piped: o.Idle != nil}
	for ; s.line < o.Skip || preamble(text, o); s.line++ {
		line, err := readLine(text)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, err
		}
		if comment, ok := strings.CutPrefix(line, "#"); ok && s.line >= o.Skip {
			s.comment = comment
		}
	}
	sample, _ := o.peek(text, sampleSize)
	if err := refuseForeign(sample, s.line); err != nil {
		return nil, err
	}
	delimiter := []rune(o.Delimiter)
	if len(delimiter) == 0 {
		delimiter = []rune{findDelimiter(string(sample), o.Decimal == "comma")}
	}
	if len(delimiter) > 1 || strings.ContainsRune("\"\r\n\x00\ufffd", delimiter[0]) {
		return nil, settings.Errorf("data.delimiter", `%q cannot separate cells; want one character, such as ";" or "\t"`, o.Delimiter)
	}
	s.text, s.delimiter = text, delimiter[0]
	if s.delimiter == ' ' {
		s.text = bufio.NewReader(replacing(text, '\t', ' '))
	}
	return s, nil
}

var (
	// A comment starts with # and a space, or has no delimiter. So #1,2,3 and #,a,b are rows.
	preambleLine = regexp.MustCompile(`^(\r?\n|sep=.\r?\n|#[ #]|#[^,;|\t\n]*\n)`)
	errorValue   = regexp.MustCompile(`^#(N/A|[A-Z/0]+[!?])`)
)

// preamble reports whether the next line is empty, a comment, or Excel's note of the separator.
func preamble(text *bufio.Reader, o Options) bool {
	start, _ := o.peek(text, 4096)
	return preambleLine.Match(start) && !errorValue.Match(start)
}

// commentNames returns the names in a last comment line, as numpy.savetxt writes its header, if it has the given number.
func (s *records) commentNames(width int) []string {
	names := strings.Fields(s.comment)
	if s.delimiter != ' ' {
		names = strings.Split(s.comment, string(s.delimiter))
	}
	for j := range names {
		names[j] = strings.TrimSpace(names[j])
	}
	if len(names) != width || width < 2 || slices.ContainsFunc(names, func(name string) bool { return !isText(name) }) {
		return nil
	}
	return names
}

// peek returns record i of those not yet taken, or io.EOF. An error comes again at each later call that reaches it.
func (s *records) peek(i int) (record, error) {
	for gap := 0; len(s.ahead) <= i; {
		if s.awaitsAnswer() {
			return record{}, io.EOF
		}
		line := s.line + 1
		var cells []string
		if s.failure == nil {
			cells, s.failure = s.split()
		}
		if s.failure != nil {
			return record{}, s.failure
		}
		end := 0
		for j := range cells {
			cells[j] = strings.TrimSpace(cells[j])
			if cells[j] != "" && cells[j] != "\x1a" { // the last marks the end of a DOS file
				end = j + 1
			}
		}
		if end > 0 {
			s.ahead, gap = append(s.ahead, record{line, cells[:end], len(cells), gap}), 0
		} else if len(cells) > 1 || len(cells) == 1 && s.quoted {
			gap = line
		}
	}
	return s.ahead[i], nil
}

// plainRow takes the next line if it is just len(row) plain decimals, as nearly all lines of a large table
// are, and reads them in one pass. It returns the line, which is valid until the next call. Otherwise it
// returns nil, and leaves the line to next.
func (s *records) plainRow(row []float64) []byte {
	if len(s.ahead) > 0 || s.failure != nil {
		return nil
	}
	all, _ := s.text.Peek(s.text.Buffered())
	rest, end := all, s.delimiter
	for j := range row {
		v, n := plainDecimal(rest)
		row[j], rest = v, rest[n:]
		if j == len(row)-1 {
			rest, end = bytes.TrimPrefix(rest, []byte("\r")), '\n'
		}
		if n == 0 || len(rest) == 0 || rune(rest[0]) != end {
			return nil
		}
		rest = rest[1:]
	}
	line := all[:len(all)-len(rest)]
	_, _ = s.text.Discard(len(line)) // it is buffered
	s.line++
	return line
}

// split reads the cells of a record.
func (s *records) split() ([]string, error) {
	line, err := readLine(s.text)
	if err != nil {
		return nil, err
	}
	s.line++
	s.quoted = strings.Contains(line, `"`)
	if s.quoted {
		return s.splitQuoted(line)
	}
	cells := s.spare[:0]
	s.spare = nil
	return s.appendCells(cells, line), nil
}

// appendCells cuts a line at each delimiter, whatever quotes it has.
func (s *records) appendCells(cells []string, line string) []string {
	if s.delimiter == ' ' {
		return slices.AppendSeq(cells, strings.FieldsSeq(line))
	}
	delimiter := string(s.delimiter)
	for at := strings.Index(line, delimiter); at >= 0; at = strings.Index(line, delimiter) {
		cells, line = append(cells, line[:at]), line[at+len(delimiter):]
	}
	return append(cells, line)
}

// next takes a record, which is valid until the next call.
func (s *records) next() (record, error) {
	r, err := s.peek(0)
	if err == nil {
		s.ahead, s.spare = slices.Delete(s.ahead, 0, 1), r.cells
	}
	return r, err
}

// cell returns cell j, which is empty past the end.
func (r record) cell(j int) string {
	if j < len(r.cells) {
		return r.cells[j]
	}
	return ""
}
