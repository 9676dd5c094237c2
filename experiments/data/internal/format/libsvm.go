package format

import (
	"bufio"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/dense"
)

// libsvmStart matches a first row of a label and two or more index:value pairs.
var libsvmStart = regexp.MustCompile(`\A(\x{feff})?(\s*#.*\n)*\s*[-+.\de]+([ \t]+qid:\d+)?([ \t]+\d+:[-+.\deE]+){2}`)

func looksLikeLIBSVM(r *bufio.Reader) bool {
	start, _ := r.Peek(4096)
	return libsvmStart.Match(start)
}

// A sparseRow is one line of a LIBSVM file.
type sparseRow struct {
	label   string
	indices []int
	values  []float64
}

// readLIBSVM reads lines of "label index:value …". Indices count from 1, unless one is 0.
// The largest gives the width, so all lines are read before the first row is known.
func readLIBSVM(in input, o Options, into Sink) error {
	var rows []sparseRow
	lowest, highest := 1, 0
	lines := bufio.NewScanner(transform.NewReader(in, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(nil, 1<<30)
	for n := 1; lines.Scan(); n++ {
		text, _, _ := strings.Cut(lines.Text(), "#")
		if strings.TrimSpace(text) == "" {
			continue
		}
		row, err := parseSparse(strings.Fields(text))
		if err != nil {
			return fmt.Errorf("line %d: %w", n, err)
		}
		rows = append(rows, row)
		if len(row.indices) > 0 {
			lowest, highest = min(lowest, slices.Min(row.indices)), max(highest, slices.Max(row.indices))
		}
	}
	if err := lines.Err(); err != nil || len(rows) == 0 {
		return err
	}

	width := highest - lowest + 1
	if o.Like.Width > 0 { // this file need not use the first or the last column
		first := 1
		if o.Like.ZeroBased {
			first = 0
		}
		if lowest < first || highest-first >= o.Like.Width {
			return fmt.Errorf("it has indices from %d to %d, but the training data from %d to %d", lowest, highest, first, first+o.Like.Width-1)
		}
		lowest, width = first, o.Like.Width
	}
	if float64(len(rows))*float64(width) > MaxValues {
		return fmt.Errorf("%d rows of %d columns are over the limit of %d values; reef holds rows dense", len(rows), width, MaxValues)
	}
	if err := into.Begin(Layout{Shape: []int{width}, Type: tensor.Float64, Sparse: true, ZeroBased: lowest == 0}); err != nil {
		return err
	}
	all := make([]float64, width)
	for _, row := range rows {
		clear(all)
		for k, index := range row.indices {
			all[index-lowest] = row.values[k]
		}
		if err := into.Add(Row{Numbers: all, Label: row.label}); err != nil {
			return err
		}
	}
	return nil
}

func parseSparse(words []string) (row sparseRow, err error) {
	row.label = words[0]
	if strings.Contains(row.label, ":") {
		return row, fmt.Errorf("it starts with %.40q; want a label first", row.label)
	}
	for _, pair := range words[1:] {
		before, after, _ := strings.Cut(pair, ":")
		if before == "qid" {
			continue
		}
		index, badIndex := strconv.Atoi(before)
		value, badValue := strconv.ParseFloat(after, 64)
		switch {
		case badIndex != nil || badValue != nil || index < 0 || index > MaxWidth || !dense.Finite(value):
			return row, fmt.Errorf("%.40q is no index:value pair of a finite number, with an index up to %d", pair, MaxWidth)
		case len(row.indices) > 0 && index <= row.indices[len(row.indices)-1]:
			return row, fmt.Errorf("the index %d follows %d; want them rising", index, row.indices[len(row.indices)-1])
		}
		row.indices, row.values = append(row.indices, index), append(row.values, value)
	}
	return row, nil
}
