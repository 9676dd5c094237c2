package data

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"unique"

	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/settings"
)

// A layout is what the top of a text table says about its rows.
type layout struct {
	header []string // nil if there is none
	width  int
	offset int // 1 if rows start with an index, as pandas and R write them
}

func (c Config) readText(r io.Reader, pick picker) (*table, error) {
	source, err := c.newRecords(r)
	if err != nil {
		return nil, err
	}
	l, err := c.readLayout(source, pick)
	if errors.Is(err, io.EOF) {
		return nil, errors.New("the file has no rows of numbers")
	} else if err != nil {
		return nil, err
	}
	picked, err := pick(l.header, l.width)
	if err != nil {
		return nil, err
	}

	kept := picked.features
	var values []float64
	var labels []string
	gap := 0
	numbers := numberReader{mark: c.Decimal, european: source.reader.Comma == ';'}
	for {
		row, err := source.next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		if len(row.cells) > l.offset+l.width {
			return nil, fmt.Errorf("line %d has %d cells, but the table has %d columns; mend the line, or set data.delimiter or data.skip", row.line, len(row.cells), l.offset+l.width)
		}
		if len(values) > 0 {
			gap = cmp.Or(gap, row.gap)
		}
		for _, j := range kept {
			v, err := numbers.parse(row.cell(l.offset+j), row.line)
			if err != nil {
				return nil, l.cellError(row.line, j, err)
			}
			values = append(values, v)
		}
		if picked.label >= 0 {
			labels = append(labels, unique.Make(row.cell(l.offset+picked.label)).Value()) // not the whole line's memory
		}
		if len(values) > maxValues {
			return nil, fmt.Errorf("the table is over the limit of %d values", maxValues)
		}
	}
	if err := numbers.settled(); err != nil {
		return nil, err
	}
	t := &table{Schema: Schema{Width: len(kept)}, labels: labels, gap: gap, values: dense.Wrap(values, len(values)/len(kept), len(kept))}
	for _, j := range kept {
		if l.header != nil {
			t.Columns = append(t.Columns, l.header[j])
		}
	}
	return t, nil
}

func (l layout) cellError(line, j int, cause error) error {
	column, key := fmt.Sprintf("column %d (from 0)", j), strconv.Itoa(j)
	if l.header != nil && l.header[j] != "" {
		column, key = fmt.Sprintf("column %q", l.header[j]), settings.Literal(l.header[j])
	}
	return fmt.Errorf("line %d, %s: %w; mend or remove the line, or leave the column out with data.label = %s or data.ignore = [%s]", line, column, cause, key, key)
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
