package data

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/settings"
)

// A layout is what the top of a text table says about its rows.
type layout struct {
	header []string // nil if there is none
	width  int
	offset int // 1 if rows start with an index, as pandas and R write them
}

func (c Config) readText(r io.Reader, into *collector) error {
	source, err := c.newRecords(r)
	if err != nil {
		return err
	}
	l, err := c.readLayout(source, into.pick)
	if errors.Is(err, io.EOF) {
		return errNoRows
	} else if err != nil {
		return err
	}
	for j, name := range l.header {
		l.header[j] = strings.ToValidUTF8(name, "\ufffd") // as run.json will hold it
	}
	if err := into.begin(l.header, []int{l.width}, tensor.Float64); err != nil {
		return err
	}

	var row record
	numbers := numberReader{mark: c.Decimal, european: source.delimiter == ';'}
	text := func(j int) string { return row.cell(l.offset + j) }
	number := func(j int) (float64, error) { return numbers.parse(text(j), row.line) }
	for plain := make([]float64, l.offset+l.width); ; {
		if numbers.takesPoints() && into.weight < 0 && source.plainRow(plain) {
			if err := into.addNumbers(plain[l.offset:], ""); err != nil {
				return err
			}
			continue
		}
		if row, err = source.next(); errors.Is(err, io.EOF) {
			return numbers.settled()
		} else if err != nil {
			return err
		}
		if len(row.cells) > l.offset+l.width {
			return fmt.Errorf("line %d has %d cells, but the table has %d columns; mend the line, or set data.delimiter or data.skip", row.line, len(row.cells), l.offset+l.width)
		}
		if row.gap > 0 && into.read > 0 && into.aligned {
			return fmt.Errorf("line %d: every value is missing; mend or remove the line", row.gap)
		}
		if err := into.addCells(l, "line", row.line, number, text); err != nil {
			return err
		}
	}
}

// addCells adds a row whose cells may hold anything. unit and n name it in a message, as "line" and 7.
func (c *collector) addCells(l layout, unit string, n int, number func(j int) (float64, error), text func(j int) string) (err error) {
	for i, j := range c.features {
		if c.row[i], err = number(j); err != nil {
			column, key := l.describe(j)
			err = fmt.Errorf("%s %d, %s: %w; mend or remove the %[1]s, or leave the column out with data.label = %[5]s or data.ignore = [%[5]s]", unit, n, column, err, settings.Literal(key))
			return cellError{err, key}
		}
	}
	label, weight := "", 1.0
	if c.label >= 0 {
		label = text(c.label)
	}
	if c.weight >= 0 {
		if weight, err = number(c.weight); err != nil {
			return fmt.Errorf("%s %d, the weight: %w; mend or remove the %[1]s", unit, n, err)
		}
	}
	if err := c.add(label, weight); err != nil {
		return fmt.Errorf("%s %d: %w", unit, n, err)
	}
	return nil
}

// A cellError says which column holds something that is no number, so that "reef init" can leave it out.
type cellError struct {
	error
	column Column
}

func (e cellError) Unwrap() error  { return e.error }
func (e cellError) Column() Column { return e.column }

// describe names column j for a message, and for a key.
func (l layout) describe(j int) (column string, key Column) {
	if l.header != nil && l.header[j] != "" {
		return fmt.Sprintf("column %q", l.header[j]), ColumnNamed(l.header[j])
	}
	return fmt.Sprintf("column %d (from 0)", j), ColumnAt(j)
}

// readLayout takes the titles and the header, and leaves source at a first row of data.
func (c Config) readLayout(source *records, pick picker) (layout, error) {
	if err := skipTitles(source); err != nil {
		return layout{}, err
	}
	first, _ := source.peek(0)
	second, err := source.peek(1)
	if err != nil && !errors.Is(err, io.EOF) {
		return layout{}, err
	}
	third, _ := source.peek(2)
	l := layout{width: len(first.cells)}
	// R leaves the name of its index out, and pandas leaves it empty.
	unnamed := first.cell(0) == "" || first.cell(0) == "Unnamed: 0"
	shifted := len(second.cells) == l.width+1 && first.width < second.width && !unnamed &&
		(isText(second.cell(0)) || l.width > 1 && second.cell(0) == "1" && third.cell(0) == "2")

	comment := source.commentNames(l.width)
	if comment != nil && c.Header == WithHeader && !slices.ContainsFunc(first.cells, isText) {
		l.header = comment
		return l, nil
	}
	named := c.Header == WithHeader || c.Header == DetectHeader && shifted && !slices.ContainsFunc(first.cells, isNumber)
	if c.Header == DetectHeader && !named {
		if named, err = looksLikeHeader(first, second, pick); err != nil {
			return layout{}, err
		}
	}
	if !named {
		if c.Header == DetectHeader {
			l.header = comment
		}
		return l, nil
	}
	if l.header = first.cells; unnamed {
		l.header = l.header[1:]
	}
	if l.width = len(l.header); unnamed || shifted {
		l.offset = 1
	}
	l.header = slices.Clone(l.header)
	_, _ = source.next() // it was peeked
	_, err = source.peek(0)
	return l, err
}

// skipTitles drops lines of one text cell above a table of several columns.
func skipTitles(source *records) error {
	titles := 0
	for ; titles < 20; titles++ {
		r, err := source.peek(titles)
		if err != nil {
			return err
		}
		if titles > 0 && len(r.cells) == 2 && !slices.ContainsFunc(r.cells, isText) {
			titles-- // one name over pairs of numbers may be a header over decimal commas: let the widths clash
			break
		}
		if len(r.cells) > 1 {
			break
		}
		if !isText(r.cells[0]) {
			titles = max(0, titles-1) // a table of one column: the last text is its header
			break
		}
	}
	source.ahead = source.ahead[titles:]
	_, err := source.peek(0)
	return err
}

// looksLikeHeader finds text above numbers. It refuses to guess when the first row could be either.
func looksLikeHeader(first, second record, pick picker) (bool, error) {
	picked, err := pick(nil, len(first.cells))
	if err != nil { // the columns go by name
		picked, _ = Config{}.features(nil, len(first.cells))
	}
	names, numbers, start, counting := 0, 0, 0, true
	for j, cell := range first.cells {
		feature := slices.Contains(picked.features, j)
		if isText(cell) && (isNumber(second.cell(j)) || feature && !isText(second.cell(j))) {
			names++
		}
		if feature && isNumber(cell) {
			if n, _ := strconv.Atoi(cell); numbers == 0 && n >= 1900 && n <= 2100 {
				start = n // a year
			}
			counting = counting && cell == strconv.Itoa(start+numbers)
			numbers++
		}
	}
	switch {
	case counting && numbers > 0 && first.cell(0) == "" && second.cell(0) != "":
		return true, nil // pandas' numbers for names, beside its index
	case names > 0 && numbers > 0, counting && numbers > 1:
		return false, settings.Errorf("data.header", "line %d (%s) could be names or data; set true or false", first.line, brief(first.cells))
	}
	return names > 0, nil
}
