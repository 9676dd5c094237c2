package data

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"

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
	reader  *csv.Reader
	skipped int      // lines above the reader's first
	comment string   // the last of those lines, if it is one
	ahead   []record // read, but not yet taken
}

const sampleSize = 1 << 18

func (c Config) newRecords(r io.Reader) (*records, error) {
	text := bufio.NewReaderSize(transform.NewReader(r, unicode.BOMOverride(unicode.UTF8.NewDecoder())), sampleSize)
	sample, err := text.Peek(sampleSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if bytes.IndexByte(sample, 0) >= 0 {
		return nil, errors.New("this is not a text table; if it is .npy, .npz, Parquet, MATLAB, IDX or CIFAR, set data.format, and otherwise save it as CSV")
	}
	if bytes.Count(sample, []byte("\r")) > 2*bytes.Count(sample, []byte("\n")) { // lines end in CR alone
		text = bufio.NewReaderSize(replacing(text, '\r', '\n'), sampleSize)
	}

	s := new(records)
	for ; s.skipped < c.Skip || preamble(text); s.skipped++ {
		line, err := text.ReadString('\n')
		if err != nil {
			break // reading the records meets the same end
		}
		if comment, ok := strings.CutPrefix(line, "#"); ok && s.skipped >= c.Skip {
			s.comment = comment
		}
	}
	sample, _ = text.Peek(sampleSize)
	delimiter := []rune(c.Delimiter)
	if len(delimiter) == 0 {
		delimiter = []rune{findDelimiter(string(sample), c.Decimal == "comma")}
	}
	if len(delimiter) > 1 || strings.ContainsRune("\"\r\n\x00\ufffd", delimiter[0]) {
		return nil, settings.Errorf("data.delimiter", `%q cannot separate cells; want one character, such as ";" or "\t"`, c.Delimiter)
	}
	if r = text; delimiter[0] == ' ' {
		r = replacing(text, '\t', ' ')
	}
	s.reader = csv.NewReader(r)
	s.reader.Comma, s.reader.FieldsPerRecord, s.reader.TrimLeadingSpace = delimiter[0], -1, delimiter[0] == ' ' || delimiter[0] != '\t' && bytes.Contains(sample, []byte(`"`))
	return s, nil
}

func replacing(r io.Reader, old, replacement rune) io.Reader {
	return transform.NewReader(r, runes.Map(func(c rune) rune {
		if c == old {
			return replacement
		}
		return c
	}))
}

var (
	// A comment starts with # and a space, or has no delimiter. So #1,2,3 and #,a,b are rows.
	preambleLine = regexp.MustCompile(`^(\r?\n|sep=.\r?\n|#[ #]|#[^,;|\t\n]*\n)`)
	errorValue   = regexp.MustCompile(`^#(N/A|[A-Z/0]+[!?])`)
	quoted       = regexp.MustCompile(`"[^"]*"`)
)

// preamble reports whether the next line is empty, a comment, or Excel's note of the separator.
func preamble(text *bufio.Reader) bool {
	start, _ := text.Peek(4096)
	return preambleLine.Match(start) && !errorValue.Match(start)
}

// findDelimiter returns the candidate that the most of the first lines have, outside
// quotes, if over half do; then white space, on the same terms; and else one that makes a single column.
func findDelimiter(sample string, decimalComma bool) rune {
	lines := slices.DeleteFunc(strings.SplitN(quoted.ReplaceAllString(sample, "q"), "\n", 41), func(line string) bool { return strings.TrimSpace(line) == "" })
	lines = lines[:min(len(lines), 40)]
	having := func(candidate rune) (n int) {
		for _, line := range lines {
			line = strings.TrimSpace(line)
			padding := candidate == '\t' && (strings.Contains(line, ",\t") || strings.Contains(line, "\t,"))
			if strings.ContainsRune(line, candidate) && !padding {
				n++
			}
		}
		return n
	}
	candidates := []rune(";|\t,")
	if decimalComma && !strings.Contains(sample, `"`) {
		candidates = candidates[:3]
	}
	if best := slices.MaxFunc(candidates, func(a, b rune) int { return having(a) - having(b) }); 2*having(best) > len(lines) {
		return best
	}
	if 2*(having(' ')+having('\t')) > len(lines) {
		return ' '
	}
	return candidates[len(candidates)-1]
}

// commentNames returns the names in a last comment line, as numpy.savetxt writes its header, if it has the given number.
func (s *records) commentNames(width int) []string {
	names := strings.Fields(s.comment)
	if s.reader.Comma != ' ' {
		names = strings.Split(s.comment, string(s.reader.Comma))
	}
	for j := range names {
		names[j] = strings.TrimSpace(names[j])
	}
	if len(names) != width || width < 2 || slices.ContainsFunc(names, func(name string) bool { return !isText(name) }) {
		return nil
	}
	return names
}

// peek returns record i of those not yet taken, or io.EOF.
func (s *records) peek(i int) (record, error) {
	for gap := 0; len(s.ahead) <= i; {
		cells, err := s.reader.Read()
		if failure, ok := errors.AsType[*csv.ParseError](err); ok {
			return record{}, fmt.Errorf("line %d: %w; mend its quotes", s.skipped+failure.StartLine, failure.Err)
		} else if err != nil {
			return record{}, err
		}
		line, _ := s.reader.FieldPos(0)
		end := 0
		for j := range cells {
			if cells[j] = strings.TrimSpace(cells[j]); cells[j] != "" && cells[j] != "\x1a" { // the last marks the end of a DOS file
				end = j + 1
			}
		}
		if end > 0 {
			s.ahead, gap = append(s.ahead, record{s.skipped + line, cells[:end], len(cells), gap}), 0
		} else if s.reader.Comma != ' ' {
			gap = s.skipped + line
		}
	}
	return s.ahead[i], nil
}

// next takes a record.
func (s *records) next() (record, error) {
	r, err := s.peek(0)
	if err == nil {
		s.ahead = slices.Delete(s.ahead, 0, 1)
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
