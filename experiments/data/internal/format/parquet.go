package format

import (
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	parquetformat "github.com/parquet-go/parquet-go/format"
	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/memory"
)

// A parquetRow is the cells of the row at hand.
type parquetRow struct {
	columns []parquetColumn
	values  []parquet.Value // by the file's own count of columns
	number  int             // from 1
}

func (p *parquetRow) Place() (string, int) { return "row", p.number }

func (p *parquetRow) Number(j int) (float64, error) {
	return p.columns[j].number(p.values[p.columns[j].index])
}

func (p *parquetRow) Text(j int) string {
	return p.columns[j].text(p.values[p.columns[j].index])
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
	file, err := openParquet(at, size)
	if err != nil {
		return fmt.Errorf("this is no Parquet file, or only part of one (%v); copy it again, or set data.format", err) //nolint:errorlint // an EOF here is no clean end
	}
	if file.NumRows() == 0 {
		return ErrNoRows
	}
	p := parquetRow{values: make([]parquet.Value, len(file.Schema().Columns()))}
	layout := Layout{Shape: []int{len(p.values)}, Type: tensor.Float64, Rows: int(min(file.NumRows(), maxArray))}
	p.columns, layout.Index = parquetColumns(file)
	for _, column := range p.columns {
		layout.Names = append(layout.Names, column.name)
	}
	if err := into.Begin(layout); err != nil {
		return err
	}
	for i, group := range file.RowGroups() {
		if group.NumRows() == 0 {
			continue
		}
		if err := memory.Check(pageBytes(file.Metadata().RowGroups[i]), "a page of each column", "save the file with fewer columns or smaller pages"); err != nil {
			return err
		}
		if err := p.readGroup(group.Rows(), into); err != nil {
			return err
		}
	}
	return nil
}

// openParquet walks the footer before the library reads it, which takes memory for a list of any length that it claims.
func openParquet(at io.ReaderAt, size int64) (*parquet.File, error) {
	var end struct {
		Length uint32
		Magic  [4]byte
	}
	err := binary.Read(io.NewSectionReader(at, size-8, 8), binary.LittleEndian, &end)
	if err == nil && string(end.Magic[:]) == "PAR1" {
		length := int64(end.Length)
		footer, err := readBytes(io.NewSectionReader(at, size-8-length, length), int(length))
		if err != nil {
			return nil, err
		}
		if err := thrift.NewDecoder(new(thrift.CompactProtocol).NewReaderFromBytes(footer)).Decode(new(struct{})); err != nil {
			return nil, err
		}
	}
	return parquet.OpenFile(at, size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
}

// pageBytes estimates what reading a row group holds: a page of mean size from each column that counts its pages.
func pageBytes(group parquetformat.RowGroup) (bytes float64) {
	const copies = 3 // as it is read, unpacked and decoded
	for _, column := range group.Columns {
		pages := 0.0
		for _, stats := range column.MetaData.EncodingStats {
			pages += float64(stats.Count)
		}
		if pages > 0 {
			bytes += copies * float64(column.MetaData.TotalUncompressedSize) / pages
		}
	}
	return bytes
}

// parquetColumns returns the columns with those of pandas' index last, and counts these.
func parquetColumns(file *parquet.File) (_ []parquetColumn, indexCount int) {
	var pandas struct {
		Index []string `json:"index_columns"`
	}
	metadata, _ := file.Lookup("pandas")
	_ = json.Unmarshal([]byte(metadata), &pandas) // an index that is a range has no name here, and no column
	var columns, index []parquetColumn
	for _, path := range file.Schema().Columns() {
		if strings.HasPrefix(path[0], "__index_level_") || path[0] != "" && slices.Contains(pandas.Index, path[0]) {
			index = append(index, newParquetColumn(file, path))
		} else {
			columns = append(columns, newParquetColumn(file, path))
		}
	}
	return append(columns, index...), len(index)
}

func (p *parquetRow) readGroup(source parquet.Rows, into Sink) error {
	defer func() { _ = source.Close() }()
	rows := make([]parquet.Row, min(256, 1+1<<18/len(p.values)))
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
