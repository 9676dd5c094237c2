package format

import (
	"bytes"
	"errors"
	"slices"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	parquetformat "github.com/parquet-go/parquet-go/format"

	"github.com/reef/reef/internal/memory"
)

// withFooter changes the metadata of a Parquet file, for what the library does not write.
func withFooter(file string, change func(*parquetformat.FileMetaData)) string {
	start := len(file) - 8 - int(little.Uint32([]byte(file[len(file)-8:])))
	var metadata parquetformat.FileMetaData
	if err := thrift.Unmarshal(new(thrift.CompactProtocol), []byte(file[start:len(file)-8]), &metadata); err != nil {
		panic(err)
	}
	change(&metadata)
	footer := must(thrift.Marshal(new(thrift.CompactProtocol), &metadata))
	return file[:start] + string(footer) + packed(little, uint32(len(footer))) + "PAR1"
}

func decimalsAndHalves() string {
	type row struct {
		Decimal [4]byte `parquet:"decimal,decimal(2:9)"`
		Half    [2]byte `parquet:"half"`
		Label   [4]byte `parquet:"label,decimal(1:9)"`
	}
	file := parquetFile(row{[4]byte{0, 0, 1, 1}, [2]byte{0, 0x3c}, [4]byte{3: 15}}, row{[4]byte{0xff, 0xff, 0xff, 0xf9}, [2]byte{0, 0xc1}, [4]byte{3: 20}})
	return withFooter(file, func(m *parquetformat.FileMetaData) { m.Schema[2].LogicalType.Value = new(parquetformat.Float16Type) })
}

func TestParquetDecimalsAndHalves(t *testing.T) {
	got, err := reading{label: "label"}.file("t.parquet", decimalsAndHalves())
	if err != nil || !slices.Equal(got.values, []float64{2.57, 1, -0.07, -2.5}) || !slices.Equal(got.labels, []string{"1.5", "2"}) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestEmptyRowGroupsArePassedOver(t *testing.T) {
	type row struct{ A float64 }
	file := withFooter(parquetFile(row{1}, row{2}), func(m *parquetformat.FileMetaData) {
		empty := m.RowGroups[0]
		empty.NumRows, empty.Columns = 0, slices.Clone(empty.Columns)
		empty.Columns[0].MetaData.NumValues, empty.Columns[0].MetaData.TotalCompressedSize = 0, 3
		m.RowGroups = append(m.RowGroups, empty)
		m.RowGroups[1].Ordinal++
	})
	if got, err := (reading{}).file("t.parquet", file); err != nil || !slices.Equal(got.values, []float64{1, 2}) {
		t.Errorf("got %+v, %v", got, err)
	}
	if _, err := (reading{}).file("t.parquet", parquetFile[row]()); !errors.Is(err, ErrNoRows) {
		t.Errorf("an empty file gives %v", err)
	}
}

func TestTheIndexOfPandasComesLast(t *testing.T) {
	type row struct{ ID, A, B float64 }
	var file bytes.Buffer
	if err := parquet.Write(&file, []row{{70, 1, 2}}, parquet.KeyValueMetadata("pandas", `{"index_columns": [{"kind": "range"}, "ID"]}`)); err != nil {
		t.Fatal(err)
	}
	got, err := reading{}.file("t.parquet", file.String())
	if err != nil || !slices.Equal(got.values, []float64{1, 2}) || !slices.Equal(got.Names, []string{"A", "B", "ID"}) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestAPageThatMemoryCannotHoldIsRefused(t *testing.T) {
	file := withFooter(examples["t.parquet"], func(m *parquetformat.FileMetaData) { m.RowGroups[0].Columns[0].MetaData.TotalUncompressedSize = 1e15 })
	if _, err := (reading{label: "y"}).file("t.parquet", file); !errors.Is(err, memory.ErrShort) {
		t.Errorf("got %v", err)
	}
}
