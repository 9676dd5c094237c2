package format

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

// A parquetRow is the cells of the row at hand, less the index that pandas adds.
type parquetRow struct {
	leaves []parquet.LeafColumn
	values []parquet.Value // by the file's own count of columns
	number int             // from 1
}

func (p *parquetRow) Place() (string, int) { return "row", p.number }
func (p *parquetRow) Text(j int) string    { return p.values[p.leaves[j].ColumnIndex].String() }

func (p *parquetRow) Number(j int) (float64, error) {
	return parquetNumber(p.values[p.leaves[j].ColumnIndex], p.leaves[j])
}

func readParquet(in input, _ Options, into Sink) (err error) {
	defer func() {
		if recover() != nil { // the library trusts some lengths
			err = errors.New("the Parquet file is damaged; copy it again")
		}
	}()
	at, size, err := in.whole()
	if err != nil {
		return err
	}
	file, err := parquet.OpenFile(at, size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return fmt.Errorf("this is no Parquet file, or only part of one (%v); copy it again, or set data.format", err) //nolint:errorlint // an EOF here is no clean end
	}
	p := parquetRow{values: make([]parquet.Value, len(file.Schema().Columns()))}
	var names []string
	for _, path := range file.Schema().Columns() {
		if !strings.HasPrefix(path[0], "__index_level_") {
			leaf, _ := file.Schema().Lookup(path...)
			p.leaves = append(p.leaves, leaf)
			names = append(names, strings.Join(path, "."))
		}
	}
	if err := into.Begin(Layout{Names: names, Shape: []int{len(names)}, Type: tensor.Float64, Rows: int(min(file.NumRows(), maxArray))}); err != nil {
		return err
	}
	for _, group := range file.RowGroups() {
		if err := p.readGroup(group.Rows(), into); err != nil {
			return err
		}
	}
	return nil
}

func (p *parquetRow) readGroup(source parquet.Rows, into Sink) error {
	defer func() { _ = source.Close() }()
	rows := make([]parquet.Row, 256)
	for {
		n, err := source.ReadRows(rows)
		for _, row := range rows[:n] {
			for _, value := range row {
				p.values[value.Column()] = value
			}
			p.number++
			if err := into.Add(Row{Cells: p}); err != nil {
				return err
			}
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil || n == 0 {
			return fmt.Errorf("the Parquet file is damaged (%w); copy it again", cmp.Or(err, io.ErrNoProgress))
		}
	}
}

func parquetNumber(cell parquet.Value, leaf parquet.LeafColumn) (v float64, err error) {
	meaning := leaf.Node.Type().String() // such as INT(32,false), DECIMAL(9,2) or TIMESTAMP(…)
	var digits, scale int
	kind := cell.Kind()
	switch {
	case leaf.MaxRepetitionLevel > 0:
		return 0, errors.New("it holds lists, not numbers")
	case cell.IsNull():
		return 0, errors.New("the value is missing")
	case kind == parquet.Double:
		v = cell.Double()
	case kind == parquet.Float:
		v = float64(cell.Float())
	case kind == parquet.Boolean:
		if cell.Boolean() {
			v = 1
		}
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
