package data

import (
	"fmt"
	"image"
	"math"
	"strconv"

	"github.com/reef/reef/internal/settings"
)

// A Column names a column of a table. The zero value names none.
type Column struct {
	name    string
	index   int
	indexed bool
}

// ColumnAt is the column at i, counted from 0, or from the end if negative.
func ColumnAt(i int) Column { return Column{index: i, indexed: true} }

// ColumnNamed is the column with the given header.
func ColumnNamed(name string) Column { return Column{name: name} }

// UnmarshalTOML reads an index or a name.
func (c *Column) UnmarshalTOML(value any) error {
	switch v := value.(type) {
	case int64:
		*c = ColumnAt(int(v))
	case string:
		*c = ColumnNamed(v)
	default:
		return fmt.Errorf("want a column's index or name, not %s", settings.Literal(value))
	}
	return nil
}

// MarshalTOML writes an index or a name.
func (c Column) MarshalTOML() ([]byte, error) {
	if c.indexed {
		return []byte(strconv.Itoa(c.index)), nil
	}
	return []byte(settings.Literal(c.name)), nil
}

// Header says whether a table's first row holds the names of its columns.
type Header int

// The values of Header.
const (
	DetectHeader Header = iota
	WithHeader
	WithoutHeader
)

// UnmarshalTOML reads true, false or "auto".
func (h *Header) UnmarshalTOML(value any) error {
	switch value {
	case "auto":
		*h = DetectHeader
	case true:
		*h = WithHeader
	case false:
		*h = WithoutHeader
	default:
		return fmt.Errorf(`want true, false or "auto", not %s`, settings.Literal(value))
	}
	return nil
}

// MarshalTOML writes true, false or "auto".
func (h Header) MarshalTOML() ([]byte, error) {
	if h == DetectHeader {
		return []byte(`"auto"`), nil
	}
	return strconv.AppendBool(nil, h == WithHeader), nil
}

// PCA says how many principal components to keep: a count, or else enough for a share of the variance.
// The zero value is no PCA.
type PCA struct {
	Count int
	Share float64
}

// UnmarshalTOML reads a whole number as a count, and a fraction up to 1.0 as a share.
func (p *PCA) UnmarshalTOML(value any) error {
	count, isCount := value.(int64)
	share, isShare := value.(float64)
	switch {
	case isCount && count >= 0:
		*p = PCA{Count: int(count)}
	case isShare && share >= 0 && share <= 1:
		*p = PCA{Share: share}
	case isShare && share > 1 && share < math.MaxInt32 && share == math.Trunc(share):
		*p = PCA{Count: int(share)}
	default:
		return fmt.Errorf("want a count, or a share of the variance such as 0.95, not %s", settings.Literal(value))
	}
	return nil
}

// MarshalTOML writes the count or the share.
func (p PCA) MarshalTOML() ([]byte, error) {
	if p.Count == 0 && p.Share > 0 {
		return []byte(settings.Literal(p.Share)), nil
	}
	return []byte(strconv.Itoa(p.Count)), nil
}

// A Size is the height and the width of an image. The zero value is unset.
type Size [2]int

func (s Size) point() image.Point { return image.Pt(s[1], s[0]) }

// UnmarshalTOML reads one side, or two.
func (s *Size) UnmarshalTOML(value any) error {
	sides, ok := value.([]any)
	if !ok || len(sides) != 2 {
		sides = []any{value, value}
	}
	for i, side := range sides {
		n, ok := side.(int64)
		if !ok || n < 0 || n > 4096 || i == 1 && (n == 0) != (s[0] == 0) {
			return fmt.Errorf("want a side, or [height, width], from 1 to 4096, not %s", settings.Literal(value))
		}
		s[i] = int(n)
	}
	return nil
}

// MarshalTOML writes one side if both are equal.
func (s Size) MarshalTOML() ([]byte, error) {
	if s[0] == s[1] {
		return []byte(strconv.Itoa(s[0])), nil
	}
	return fmt.Appendf(nil, "[%d, %d]", s[0], s[1]), nil
}
