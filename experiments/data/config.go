// Package data reads data sets, splits them, and fits the transform into a model's space.
package data

import (
	"fmt"
	"math"
	"strconv"

	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/settings"
)

// Config is the [data] table of an experiment. Give one of Name, Path and Tensor.
type Config struct {
	Name     string        `toml:"name" help:"a named data set: digits, waveform or mnist"`
	Path     string        `toml:"path" path:"" help:"a data file: a text table, .npy or IDX, also as .gz or .bz2"`
	TestPath string        `toml:"test_path" path:"" help:"a separate file of test rows"`
	Tensor   *tensor.Dense `toml:"-"` // rows in memory

	Format    string `toml:"format" choices:"auto table npy idx" help:"auto goes by the file's name"`
	Delimiter string `toml:"delimiter" help:"the character between a table's cells; a space stands for any white space; empty finds it"`
	Decimal   string `toml:"decimal" choices:"auto point comma" help:"a table's decimal mark"`
	Header    Header `toml:"header" help:"whether a table starts with column names: true, false or \"auto\""`
	Skip      int    `toml:"skip" range:"[0,inf)" help:"lines to skip at the top of a table"`

	Label  Column   `toml:"label" help:"a column kept out of the features: an index from 0, negative from the end, or a name"`
	Ignore []Column `toml:"ignore" help:"more columns to leave out"`
	Shape  []int    `toml:"shape" range:"[1,65536]" help:"each row is an image of [height, width] or [channels, height, width]"`

	Split   []float64 `toml:"split" range:"[0,1]" help:"shares of train and test, or of train, validation and test; beside a test file, of train and validation"`
	Shuffle bool      `toml:"shuffle" help:"split at random, not in file order"`

	PCA    PCA  `toml:"pca" help:"keep this many principal components, or this share of the variance, such as 0.95; 0 is off"`
	Whiten bool `toml:"whiten" help:"map the training rows to mean 0 and covariance I"`
	Scale  bool `toml:"scale" help:"without pca and whiten, map each column, or all pixels together, to [0, 1]"`
}

// DefaultConfig names no data yet.
func DefaultConfig() Config { return Config{Format: "auto", Decimal: "auto", Shuffle: true} }

// A Column names a column of a table. The zero value names none.
type Column struct {
	name    string
	index   int
	indexed bool
}

// Index is the column at i, counted from 0, or from the end if negative.
func Index(i int) Column { return Column{index: i, indexed: true} }

// Named is the column with the given header.
func Named(name string) Column { return Column{name: name} }

// UnmarshalTOML reads an index or a name.
func (c *Column) UnmarshalTOML(value any) error {
	switch v := value.(type) {
	case int64:
		*c = Index(int(v))
	case string:
		*c = Named(v)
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
