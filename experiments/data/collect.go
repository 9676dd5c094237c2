package data

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"unique"

	"golang.org/x/text/unicode/norm"
	"gorgonia.org/tensor"

	"github.com/reef/reef/experiments/data/internal/format"
	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/memory"
	"github.com/reef/reef/internal/settings"
)

// maxValues bounds rows × columns of data in memory.
const maxValues = format.MaxValues

// What loading takes beside the values: for a column its range, offset, scale and buffers, and for a row its label, weight and number.
const (
	columnBytes = 96
	rowBytes    = 64
)

// A collector is the format.Sink that makes tables of the rows that a reader finds:
// one of all, or one block after another.
type collector struct {
	pick picker
	like *Schema // of the rows that came before, in this file's company; may be nil

	aligned   bool               // a result is owed for each row, so none may be passed over
	blockRows int                // 0 keeps all rows
	visit     func(*table) error // gets each block, which it must not keep

	deal deal // of the rows among MPI ranks, if it has any

	layout format.Layout // of the file at hand
	columns
	table
	storage tensor.Dtype // float64, or a smaller type that holds the file's values exactly
	doubles []float64
	singles []float32
	bytes   []uint8
	row     []float64 // the features of the row at hand
	held    int       // rows in the table
	room    int       // rows that it has memory for
	read    int       // rows since Begin
	passed  int       // rows of all files, held or not
}

// Features falls back on all columns if the keys go by name.
func (c *collector) Features(width int) []int {
	l := format.Layout{Shape: []int{width}}
	picked, err := c.pick(l)
	if err != nil {
		picked, _ = Config{}.features(l)
	}
	return picked.features
}

// Begin picks the columns of a file. Those of the first give the schema.
func (c *collector) Begin(l format.Layout) (err error) {
	if l.Width() < 1 || l.Width() > format.MaxWidth {
		return fmt.Errorf("a row has the shape %v; want 1 to %d values", l.Shape, format.MaxWidth)
	}
	what := fmt.Sprintf("rows of %d columns", l.Width())
	if err := memory.Check(columnBytes*float64(l.Width()), what, cmp.Or(l.Smaller, "point data.path at a file with fewer columns")); err != nil {
		return err
	}
	weighted := c.weight >= 0
	if c.columns, err = c.pick(l); err != nil {
		return err
	}
	c.layout, c.read = l, 0
	switch {
	case l.Indexed && len(c.features) < l.Width():
		return errors.New("a LIBSVM file has its label apart, and its columns cannot be left out; remove data.label, data.weight and data.ignore")
	case c.row == nil:
		c.Schema, c.storage, c.row = schemaOf(l, c.columns), l.Type, make([]float64, len(c.features))
	case weighted != (c.weight >= 0):
		return errors.New("only some shards have the weight column; save all alike")
	case l.Type != c.storage:
		return fmt.Errorf("it holds %v, but the file before it %v; save all shards alike", l.Type, c.storage)
	}
	ranks := c.deal.ranks.Size()
	if l.RowBytes > 0 { // runs of rows are long enough to be worth a seek, and many enough to spread any split evenly
		used := min(l.Rows, cmp.Or(c.deal.limit, l.Rows))
		c.deal.run = max(1, min(4<<20/l.RowBytes, used/64/ranks))
	}
	if c.blockRows > 0 || l.Rows == 0 {
		return nil
	}
	return c.reserve(min(l.Rows, l.Rows/ranks+c.deal.run))
}

func schemaOf(l format.Layout, picked columns) Schema {
	s := Schema{Width: len(picked.features), Range: l.Range, ZeroBased: l.ZeroBased}
	if s.Width == l.Width() {
		s.Image = imageShape(l.Shape)
	}
	if s.Width == l.Width() && channelsLast(l.Shape) {
		s.Image = []int{3, l.Shape[0], l.Shape[1]}
	}
	if l.Names != nil {
		for _, j := range picked.features {
			s.Columns = append(s.Columns, l.Names[j])
		}
	}
	if l.Names != nil && picked.label >= 0 {
		s.Label = l.Names[picked.label]
	}
	return s
}

// reserve makes room for more rows, or says why they cannot be held.
func (c *collector) reserve(more int) (err error) {
	rows := c.held + more
	if rows <= c.room {
		return nil
	}
	what := fmt.Sprintf("%d rows of %d columns", rows, c.Width)
	remedy := cmp.Or(c.layout.Smaller, "set data.stream = true")
	if c.blockRows > 0 {
		remedy = "point data.path at a file with fewer columns"
	} else if float64(rows)*float64(c.Width) > maxValues {
		return fmt.Errorf("%s are over the limit of %d values; %s", what, maxValues, remedy)
	}
	var room int
	switch c.storage {
	case tensor.Uint8:
		c.bytes, err = memory.Grow(c.bytes, more*c.Width, what, remedy)
		room = cap(c.bytes)
	case tensor.Float32:
		c.singles, err = memory.Grow(c.singles, more*c.Width, what, remedy)
		room = cap(c.singles)
	default:
		c.doubles, err = memory.Grow(c.doubles, more*c.Width, what, remedy)
		room = cap(c.doubles)
	}
	c.room = min(room, maxValues) / c.Width
	if err != nil || rows < 1<<14 {
		return err
	}
	return memory.Check(rowBytes*float64(rows), what, remedy)
}

// Add adds the picked columns of a row.
func (c *collector) Add(row format.Row) error {
	if row.Cells != nil {
		return c.addCells(row)
	}
	for i, j := range c.features {
		c.row[i] = row.Numbers[j]
		if !dense.Finite(c.row[i]) {
			return fmt.Errorf("row %d, column %d (both from 0) is %v; mend or remove the row, or drop the column with data.ignore = [%d]", c.read, j, c.row[i], j)
		}
	}
	if c.label >= 0 {
		row.Label = strconv.FormatFloat(row.Numbers[c.label], 'g', -1, 64)
	}
	weight := 1.0
	if c.weight >= 0 {
		weight = row.Numbers[c.weight]
	}
	if err := c.add(row.Label, weight); err != nil {
		return fmt.Errorf("row %d (from 0): %w", c.read, err)
	}
	return nil
}

// addCells adds a row whose cells may hold anything.
func (c *collector) addCells(row format.Row) (err error) {
	unit, n := row.Cells.Place()
	for i, j := range c.features {
		if row.Numbers != nil {
			c.row[i] = row.Numbers[j]
		} else if c.row[i], err = row.Cells.Number(j); err != nil {
			key := c.key(j)
			err = fmt.Errorf("%s %d, %s: %w; mend or remove the %[1]s, or leave the column out with data.label = %[5]s or data.ignore = [%[5]s]", unit, n, c.layout.Describe(j), err, settings.Literal(key))
			return cellError{err, key}
		}
	}
	label, weight := "", 1.0
	if c.label >= 0 {
		label = row.Cells.Text(c.label)
	}
	if c.weight >= 0 {
		if weight, err = row.Cells.Number(c.weight); err != nil {
			return fmt.Errorf("%s %d, the weight: %w; mend or remove the %[1]s", unit, n, err)
		}
	}
	if err := c.add(label, weight); err != nil {
		return fmt.Errorf("%s %d: %w", unit, n, err)
	}
	return nil
}

// key names column j of the file at hand, as a key would.
func (c *collector) key(j int) Column {
	if c.layout.Names != nil && c.layout.Names[j] != "" {
		return ColumnNamed(c.layout.Names[j])
	}
	return ColumnAt(j)
}

// A cellError says which column holds something that is no number, so that "reef init" can leave it out.
type cellError struct {
	error
	column Column
}

func (e cellError) Unwrap() error  { return e.error }
func (e cellError) Column() Column { return e.column }

// add adds c.row.
func (c *collector) add(label string, weight float64) error {
	if weight < 0 || !dense.Finite(weight) {
		return fmt.Errorf("the weight is %v; want a number of 0 or more", weight)
	}
	if c.Skip(1) > 0 {
		return nil
	}
	if err := c.reserve(1); err != nil {
		return err
	}
	c.passed++
	if c.deal.ranks != nil {
		c.numbers = append(c.numbers, c.passed-1)
	}
	switch c.storage {
	case tensor.Uint8:
		c.bytes = appendAs(c.bytes, c.row)
	case tensor.Float32:
		c.singles = appendAs(c.singles, c.row)
	default:
		c.doubles = append(c.doubles, c.row...)
	}
	if label != "" || c.label >= 0 {
		c.labels = append(c.labels, unique.Make(norm.NFC.String(label)).Value()) // not the memory of its whole line
	}
	if c.weight >= 0 {
		c.weights = append(c.weights, weight)
	}
	c.held++
	c.read++
	if c.held == c.blockRows {
		return c.flush()
	}
	return nil
}

// Skip passes over the next rows that belong to other ranks, up to most, and counts them.
func (c *collector) Skip(most int) (n int) {
	for c.deal.ranks != nil && n < most && !c.deal.holds(c.passed+n) {
		n++
	}
	c.passed, c.read = c.passed+n, c.read+n
	return n
}

func appendAs[T uint8 | float32](s []T, row []float64) []T {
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
	t.unitBytes = t.unitBytes && c.storage == tensor.Uint8
	if len(t.labels) != c.held { // some shards have none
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
	_ = c.flush() // this visitor cannot fail
	switch {
	case all != nil:
		return all, nil
	case c.passed > 0:
		return nil, errNoShare(c.deal.ranks)
	}
	return nil, format.ErrNoRows
}

func fromTensor(t *tensor.Dense, pick picker) (*table, error) {
	t, err := dense.Plain(t)
	if err != nil || t.Dims() == 0 {
		return nil, fmt.Errorf("data: %w", cmp.Or(err, errors.New("the tensor is a scalar; want rows")))
	}
	c, row := &collector{pick: pick}, make([]float64, dense.Width(t))
	return c.gather(func() error {
		err := c.Begin(format.Layout{Shape: t.Shape()[1:], Type: t.Dtype()})
		for i := 0; i < dense.Rows(t) && err == nil; i++ {
			dense.Read(row, t, i*len(row))
			err = c.Add(format.Row{Numbers: row})
		}
		return err
	})
}
