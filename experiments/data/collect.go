package data

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"unique"

	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/dense"
)

// maxValues bounds rows × columns of data in memory: 16 GB in float64. maxWidth bounds a row.
const (
	maxValues = 1<<31 - 1
	maxWidth  = 1 << 24
)

// A collector takes the rows that a format's reader finds, and makes tables of them:
// one of all, or one block after another.
type collector struct {
	pick picker
	like *Schema // of the rows that came before, in this file's company; may be nil

	aligned   bool               // a result is owed for each row, so none may be passed over
	blockRows int                // 0 keeps all rows
	visit     func(*table) error // gets each block, which it must not keep

	deal deal // of the rows among MPI ranks, if it has any

	columns
	table
	storage tensor.Dtype // float64, or a smaller type that holds the file's values exactly
	doubles []float64
	singles []float32
	bytes   []uint8
	row     []float64 // the features of the row at hand
	held    int       // rows in the table
	read    int       // rows since begin
	passed  int       // rows of all files, held or not
}

// begin starts a file whose rows have the given shape. header may be nil.
func (c *collector) begin(header []string, shape []int, storage tensor.Dtype) (err error) {
	width := dense.Size(shape)
	if width < 1 || width > maxWidth {
		return fmt.Errorf("a row has the shape %v; want 1 to %d values", shape, maxWidth)
	}
	weighted := c.weight >= 0
	if c.columns, err = c.pick(header, width); err != nil {
		return err
	}
	if c.read = 0; c.row != nil { // another shard
		if weighted != (c.weight >= 0) {
			return errors.New("only some shards have the weight column; save all alike")
		}
		if storage != c.storage {
			return fmt.Errorf("it holds %v, but the file before it %v; save all shards alike", storage, c.storage)
		}
		return nil
	}
	c.Schema, c.storage, c.row = Schema{Width: len(c.features), ZeroBased: c.ZeroBased}, storage, make([]float64, len(c.features))
	if c.Width == width {
		c.Image = imageShape(shape)
	}
	for i := 0; header != nil && i < c.Width; i++ {
		c.Columns = append(c.Columns, header[c.features[i]])
	}
	return nil
}

// expect refuses at once a number of rows that cannot be held.
func (c *collector) expect(rows int) error {
	if c.blockRows == 0 && float64(c.held+rows)*float64(c.Width) > maxValues {
		return fmt.Errorf("%d rows of %d columns are over the limit of %d values; set data.stream = true", c.held+rows, c.Width, maxValues)
	}
	return nil
}

// addNumbers adds a row of numbers, with all the file's columns. label is its label from elsewhere, or "".
func (c *collector) addNumbers(all []float64, label string) error {
	for i, j := range c.features {
		if c.row[i] = all[j]; !dense.Finite(all[j]) {
			return fmt.Errorf("row %d, column %d (both from 0) is %v; mend or remove the row, or drop the column with data.ignore = [%d]", c.read, j, all[j], j)
		}
	}
	if c.label >= 0 {
		label = strconv.FormatFloat(all[c.label], 'g', -1, 64)
	}
	weight := 1.0
	if c.weight >= 0 {
		weight = all[c.weight]
	}
	if err := c.add(label, weight); err != nil {
		return fmt.Errorf("row %d (from 0): %w", c.read, err)
	}
	return nil
}

// add adds c.row.
func (c *collector) add(label string, weight float64) error {
	if err := c.expect(1); err != nil {
		return err
	}
	if weight < 0 || !dense.Finite(weight) {
		return fmt.Errorf("the weight is %v; want a number of 0 or more", weight)
	}
	if c.others(1) > 0 {
		return nil
	}
	if c.passed++; c.deal.ranks != nil {
		c.numbers = append(c.numbers, c.passed-1)
	}
	switch c.storage {
	case tensor.Uint8:
		c.bytes = appendAs(c.bytes, c.row)
	case tensor.Float32:
		c.singles = appendAs(c.singles, c.row)
	default:
		c.doubles = append(roomy(c.doubles, c.Width), c.row...)
	}
	if label != "" || c.label >= 0 {
		c.labels = append(c.labels, unique.Make(label).Value()) // not the memory of its whole line
	}
	if c.weight >= 0 {
		c.weights = append(c.weights, weight)
	}
	if c.held, c.read = c.held+1, c.read+1; c.held == c.blockRows {
		return c.flush()
	}
	return nil
}

// others passes over the next rows that belong to other ranks, up to most, and counts them.
func (c *collector) others(most int) (n int) {
	for c.deal.ranks != nil && n < most && !c.deal.holds(c.passed+n) {
		n++
	}
	c.passed, c.read = c.passed+n, c.read+n
	return n
}

// roomy makes room for more items. append would grow a large slice by a quarter and clear it; this
// copies less, and the pages that stay unused are never touched.
func roomy[T uint8 | float32 | float64](s []T, more int) []T {
	if cap(s)-len(s) < more {
		return append(make([]T, 0, 3*len(s)+more), s...)
	}
	return s
}

func appendAs[T uint8 | float32](s []T, row []float64) []T {
	s = roomy(s, len(row))
	for _, v := range row {
		s = append(s, T(v))
	}
	return s
}

// A visitError is the visitor's own, and says nothing about the file.
type visitError struct{ error }

// flush hands over the rows held, if there are any.
func (c *collector) flush() error {
	if c.held == 0 {
		return nil
	}
	t := c.table
	if c.deal.ranks != nil {
		t.total = c.passed
	}
	switch c.storage {
	case tensor.Uint8:
		t.values = dense.Wrap(c.bytes, c.held, c.Width)
	case tensor.Float32:
		t.values = dense.Wrap(c.singles, c.held, c.Width)
	default:
		t.values = dense.Wrap(c.doubles, c.held, c.Width)
	}
	if t.unitBytes = t.unitBytes && c.storage == tensor.Uint8; len(t.labels) != c.held { // some shards have none
		t.labels = nil
	}
	c.held, c.bytes, c.singles, c.doubles, c.labels, c.weights = 0, c.bytes[:0], c.singles[:0], c.doubles[:0], c.labels[:0], c.weights[:0]
	if err := c.visit(&t); err != nil {
		return visitError{err}
	}
	return nil
}

// gather returns all that read gives to c, as one table.
func (c *collector) gather(read func() error) (all *table, err error) {
	c.visit = func(t *table) error {
		all = t
		return nil
	}
	if err := read(); err != nil {
		return nil, err
	}
	if _ = c.flush(); all == nil && c.passed > 0 { // this visitor cannot fail
		return nil, errNoShare(c.deal.ranks)
	} else if all == nil {
		return nil, errNoRows
	}
	return all, nil
}

var errNoRows = errors.New("the file has no rows of numbers")

func fromTensor(t *tensor.Dense, pick picker) (*table, error) {
	t, err := dense.Plain(t)
	if err != nil || t.Dims() == 0 {
		return nil, fmt.Errorf("data: %w", cmp.Or(err, errors.New("the tensor is a scalar; want rows")))
	}
	c, row := &collector{pick: pick}, make([]float64, dense.Width(t))
	return c.gather(func() error {
		err := c.begin(nil, t.Shape()[1:], t.Dtype())
		for i := 0; i < dense.Rows(t) && err == nil; i++ {
			dense.Read(row, t, i*len(row))
			err = c.addNumbers(row, "")
		}
		return err
	})
}
