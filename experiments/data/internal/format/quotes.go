package format

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode"
)

// maxQuotedLines bounds a record with line breaks, so that a stray quote does not swallow the file.
const maxQuotedLines = 1000

// splitQuoted reads the cells of a record that has quotes, and may run over more lines. A quote means something
// only around a whole cell, so 5" pipe and "Big" Joe are plain text. encoding/csv refuses those or, with LazyQuotes,
// reads on into the next rows.
func (s *records) splitQuoted(line string) (cells []string, _ error) {
	first, delimiter := s.line, string(s.delimiter)
	padding := func(c rune) bool { return unicode.IsSpace(c) && c != s.delimiter }
	lines := []string{line}
	for rest, more := line, true; more; {
		rest = strings.TrimLeftFunc(rest, func(c rune) bool { return padding(c) || c == ' ' })
		if strings.HasPrefix(rest, `"`) {
			before := len(lines)
			cell, after, err := s.unquote(rest[1:], &lines)
			if err != nil && !errors.Is(err, io.EOF) {
				return nil, err
			}
			after, more = strings.CutPrefix(strings.TrimLeftFunc(after, padding), delimiter)
			if err == nil && (more || after == "") {
				cells, rest = append(cells, cell), after
				continue
			}
			if err != nil || len(lines) > before {
				return nil, fmt.Errorf(`line %d: extraneous or missing " in a quoted cell; mend its quotes`, first)
			}
		}
		var cell string
		cell, rest, more = strings.Cut(rest, delimiter)
		cells = append(cells, cell)
	}

	isRow := func(line string) bool { return len(s.appendCells(nil, line)) >= len(cells) }
	if len(lines) > 1 && isRow(lines[0]) && isRow(lines[len(lines)-1]) && !s.warned {
		s.warnf(`lines %d to %d are read as one row, because a quote opens a cell in the first; if they are rows of their own, remove the quotes, or write a lone one as """"`, first, s.line)
		s.warned = true
	}
	return cells, nil
}

// unquote reads from just after an opening quote to the closing one, or returns io.EOF. It adds any further lines to lines.
func (s *records) unquote(rest string, lines *[]string) (cell, after string, err error) {
	var text strings.Builder
	for len(*lines) <= maxQuotedLines {
		part, after, found := strings.Cut(rest, `"`)
		text.WriteString(part)
		switch {
		case found && !strings.HasPrefix(after, `"`):
			return strings.ReplaceAll(text.String(), "\r\n", "\n"), after, nil
		case found: // a doubled quote
			text.WriteByte('"')
			rest = after[1:]
		default:
			if rest, err = readLine(s.text); err != nil {
				return "", "", err
			}
			s.line++
			*lines = append(*lines, rest)
		}
	}
	return "", "", io.EOF
}
