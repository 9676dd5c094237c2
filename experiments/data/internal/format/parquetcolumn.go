package format

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/parquet-go/parquet-go"
	parquetformat "github.com/parquet-go/parquet-go/format"

	"github.com/reef/reef/internal/dense"
)

// A parquetColumn turns the values of one column into numbers or text.
type parquetColumn struct {
	name    string
	index   int    // by the file's own count
	meaning string // such as INT(32,false), DECIMAL(9,2) or TIMESTAMP(…)
	list    bool
	decimal bool
	scale   int // the places of a decimal
}

func newParquetColumn(file *parquet.File, path []string) parquetColumn {
	leaf, _ := file.Schema().Lookup(path...)
	c := parquetColumn{name: strings.Join(path, "."), index: leaf.ColumnIndex, meaning: leaf.Node.Type().String(), list: leaf.MaxRepetitionLevel > 0}
	isHalf := func(e parquetformat.SchemaElement) bool {
		return e.Name == c.name && e.LogicalType.String() == "FLOAT16"
	}
	if c.meaning == "FIXED_LEN_BYTE_ARRAY(2)" && slices.ContainsFunc(file.Metadata().Schema, isHalf) { // the library's types lack it
		c.meaning = "FLOAT16"
	}
	_, err := fmt.Sscanf(c.meaning, "DECIMAL(%d,%d)", new(int), &c.scale)
	c.decimal = err == nil
	return c
}

func (c parquetColumn) number(value parquet.Value) (v float64, _ error) {
	kind := value.Kind()
	binaryKind := kind == parquet.ByteArray || kind == parquet.FixedLenByteArray
	switch {
	case c.list:
		return 0, errors.New("it holds lists, not numbers")
	case value.IsNull():
		return 0, errors.New("the value is missing")
	case kind == parquet.Double:
		v = value.Double()
	case kind == parquet.Float:
		v = float64(value.Float())
	case kind == parquet.Boolean:
		if value.Boolean() {
			v = 1
		}
	case binaryKind && c.decimal:
		v = decimal(value.ByteArray(), c.scale)
	case binaryKind && c.meaning == "FLOAT16" && len(value.ByteArray()) == 2:
		v = half(uint64(binary.LittleEndian.Uint16(value.ByteArray())))
	case kind != parquet.Int32 && kind != parquet.Int64, strings.HasPrefix(c.meaning, "DATE"), strings.HasPrefix(c.meaning, "TIME"):
		return 0, fmt.Errorf("it holds %s, not plain numbers", c.meaning)
	case strings.HasSuffix(c.meaning, ",false)") && kind == parquet.Int32:
		v = float64(value.Uint32())
	case strings.HasSuffix(c.meaning, ",false)"):
		v = float64(value.Uint64())
	case kind == parquet.Int32:
		v = float64(value.Int32()) / math.Pow10(c.scale)
	default:
		v = float64(value.Int64()) / math.Pow10(c.scale)
	}
	if !dense.Finite(v) {
		return 0, fmt.Errorf("the value is %v", v)
	}
	return v, nil
}

// text gives a missing value as "", like an empty cell of a text table.
func (c parquetColumn) text(value parquet.Value) string {
	if value.IsNull() {
		return ""
	}
	v, err := c.number(value)
	if err != nil || value.Kind() == parquet.Boolean || value.Kind() == parquet.Float || math.Abs(v) > 1<<53 {
		return value.String()
	}
	return strconv.FormatFloat(v, 'f', -1, 64)
}

// decimal returns the number nearest to a big-endian integer in two's complement, over 10^scale.
func decimal(b []byte, scale int) float64 {
	n := new(big.Int).SetBytes(b)
	if len(b) > 0 && b[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(b))))
	}
	v, _ := strconv.ParseFloat(fmt.Sprintf("%de%d", n, -scale), 64) // infinite if too large
	return v
}
