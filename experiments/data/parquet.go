package data

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/parquet-go/parquet-go"
	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/dense"
)

// A parquetTable is the columns of a Parquet file, less the index that pandas adds.
type parquetTable struct {
	layout
	leaves []parquet.LeafColumn
	cells  []parquet.Value // of the row at hand, by the file's own count of columns
}

func readParquet(r io.Reader, into *collector) (err error) {
	defer func() {
		if recover() != nil { // the library trusts some lengths
			err = errors.New("the Parquet file is damaged; copy it again")
		}
	}()
	at, size, err := seekable(r)
	if err != nil {
		return err
	}
	file, err := parquet.OpenFile(at, size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return fmt.Errorf("this is no Parquet file, or only part of one (%v); copy it again, or set data.format", err) //nolint:errorlint // an EOF here is no clean end
	}
	p := parquetTable{cells: make([]parquet.Value, len(file.Schema().Columns()))}
	for _, path := range file.Schema().Columns() {
		if leaf, _ := file.Schema().Lookup(path...); !strings.HasPrefix(path[0], "__index_level_") {
			p.leaves, p.header = append(p.leaves, leaf), append(p.header, strings.Join(path, "."))
		}
	}
	if err := into.begin(p.header, []int{len(p.header)}, tensor.Float64); err != nil {
		return err
	}
	if err := into.expect(int(min(file.NumRows(), maxArray)) / into.deal.ranks.Size()); err != nil {
		return err
	}
	for _, group := range file.RowGroups() {
		if err := p.readGroup(group.Rows(), into); err != nil {
			return err
		}
	}
	return nil
}

func (p *parquetTable) readGroup(source parquet.Rows, into *collector) error {
	defer func() { _ = source.Close() }()
	for rows := make([]parquet.Row, 256); ; {
		n, err := source.ReadRows(rows)
		for _, row := range rows[:n] {
			if err := p.add(row, into); err != nil {
				return err
			}
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil || n == 0 {
			return fmt.Errorf("the Parquet file is damaged (%w); copy it again", cmp.Or(err, io.ErrNoProgress))
		}
	}
}

func (p *parquetTable) add(row parquet.Row, into *collector) (err error) {
	for _, cell := range row {
		p.cells[cell.Column()] = cell
	}
	return into.addCells(p.layout, "row", into.read+1,
		func(j int) (float64, error) { return parquetNumber(p.cells[p.leaves[j].ColumnIndex], p.leaves[j]) },
		func(j int) string { return p.cells[p.leaves[j].ColumnIndex].String() })
}

func parquetNumber(cell parquet.Value, leaf parquet.LeafColumn) (v float64, err error) {
	meaning := leaf.Node.Type().String() // such as INT(32,false), DECIMAL(9,2) or TIMESTAMP(…)
	var digits, scale int
	switch kind := cell.Kind(); {
	case leaf.MaxRepetitionLevel > 0:
		return 0, errors.New("it holds lists, not numbers")
	case cell.IsNull():
		return 0, errors.New("the value is missing")
	case kind == parquet.Double:
		v = cell.Double()
	case kind == parquet.Float:
		v = float64(cell.Float())
	case kind == parquet.Boolean:
		v = map[bool]float64{true: 1}[cell.Boolean()]
	case kind != parquet.Int32 && kind != parquet.Int64, strings.HasPrefix(meaning, "DATE"), strings.HasPrefix(meaning, "TIME"):
		return 0, fmt.Errorf("it holds %s, not plain numbers", meaning)
	case strings.HasSuffix(meaning, ",false)") && kind == parquet.Int32:
		v = float64(cell.Uint32())
	case strings.HasSuffix(meaning, ",false)"):
		v = float64(cell.Uint64())
	case kind == parquet.Int32:
		v = float64(cell.Int32())
	default:
		v = float64(cell.Int64())
	}
	if strings.HasPrefix(meaning, "DECIMAL") {
		_, err = fmt.Sscanf(meaning, "DECIMAL(%d,%d)", &digits, &scale)
		v /= math.Pow10(scale)
	}
	if !dense.Finite(v) {
		return 0, fmt.Errorf("the value is %v", v)
	}
	return v, err
}
