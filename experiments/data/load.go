package data

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/settings"
	"github.com/reef/reef/internal/stream"
)

// A Set is data in a model's space, one example to a row. Validation and Test may be nil.
type Set struct {
	Train, Validation, Test *tensor.Dense
	Labels                  Labels
	Space
	// Hash is the SHA-256 of the features as they were read, before the split.
	Hash string
}

// A Space ties a model's inputs to the columns of the data.
type Space struct {
	Schema
	Transform *Transform
}

// A Schema describes a row in the data's own units.
type Schema struct {
	Width   int        `json:"width"`
	Columns []string   `json:"columns,omitempty"` // names, if the file had a header
	Image   []int      `json:"image,omitempty"`   // channels, height and width, if rows are images
	Range   [2]float64 `json:"range"`             // of the values, if rows are images: black and white
}

// column describes feature j in a message.
func (s Schema) column(j int) string {
	if s.Columns != nil {
		return fmt.Sprintf("column %q", s.Columns[j])
	}
	return fmt.Sprintf("feature %d (from 0)", j)
}

// A part is some rows of a table.
type part struct {
	*table
	rows []int
}

// whole is all the rows of t.
func whole(t *table) part {
	p := part{t, make([]int, dense.Rows(t.values))}
	for i := range p.rows {
		p.rows[i] = i
	}
	return p
}

// Load reads and splits the data, fits the transform on the training rows, and applies it to all.
func Load(c Config, seed int64, dtype tensor.Dtype) (*Set, error) {
	return Reload(c, seed, dtype, Space{})
}

// Reload is Load into the space of an earlier set: it takes that set's features and transform.
func Reload(c Config, seed int64, dtype tensor.Dtype, space Space) (*Set, error) {
	if err := settings.Check("data", c); err != nil {
		return nil, err
	}
	pick := c.features
	if space.Transform != nil {
		pick = c.like(space.Schema)
	}
	source, err := c.open(seed, pick)
	if err != nil {
		return nil, err
	}
	parts, err := c.split(source, seed)
	if err != nil {
		return nil, err
	}
	if space.Transform == nil {
		if err := source.rows.setImage(c.Shape); err != nil {
			return nil, err
		}
		if space.Schema = source.rows.Schema; space.Image != nil {
			low, high := parts[0].ranges()
			space.Range = [2]float64{slices.Min(low), slices.Max(high)}
		}
		if space.Transform, err = c.fit(parts[0]); err != nil {
			return nil, err
		}
	} else if source.rows.Width != space.Width {
		return nil, fmt.Errorf("the data has %d features, but the model was made for %d", source.rows.Width, space.Width)
	}
	set := &Set{Labels: labelsOf(parts, dtype), Space: space, Hash: source.hash()}
	for i, into := range []**tensor.Dense{&set.Train, &set.Validation, &set.Test} {
		if len(parts[i].rows) > 0 {
			if *into, err = space.Transform.apply(parts[i], dtype); err != nil {
				return nil, err
			}
		}
	}
	return set, nil
}

// A source is data before the split.
type source struct {
	rows, test *table // test may be nil
	standard   int    // rows that train under the standard split; 0 is all
}

func (s source) hash() string {
	sum := sha256.New()
	for _, t := range []*table{s.rows, s.test} {
		if t != nil {
			_, _ = fmt.Fprint(sum, []int(t.values.Shape()))
			sum.Write(t.values.Raw)
		}
	}
	return hex.EncodeToString(sum.Sum(nil))
}

func (c Config) open(seed int64, pick picker) (s source, err error) {
	switch {
	case c.Name != "" && c.Path != "":
		return s, settings.Errorf("data.path", `data.name is set too; keep one, or set the other to ""`)
	case c.Tensor != nil:
		s.rows, err = fromTensor(c.Tensor, pick)
	case c.Name != "":
		s, err = c.openNamed(seed)
	case c.Path != "":
		s.rows, err = c.read(c.Path, pick)
		err = blame("data.path", err)
	default:
		return s, settings.Errorf("data.path", "no data; set data.path to a file, or data.name to one of %s", names())
	}
	if err == nil && c.TestPath != "" {
		s.test, err = c.read(c.TestPath, c.like(s.rows.Schema))
		err = blame("data.test_path", err)
	}
	return s, err
}

// blame makes a missing file the fault of the key that names it.
func blame(key string, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return settings.Errorf(key, "%w; a path in a file is relative to that file", err)
	}
	return err
}

// split returns the training, validation and test rows.
func (c Config) split(s source, seed int64) (parts [3]part, err error) {
	n := dense.Rows(s.rows.values)
	all, ends := whole(s.rows), []int{n}
	switch {
	case len(c.Split) > 0:
		if ends, err = c.splitEnds(n, s.test != nil); err != nil {
			return parts, err
		}
		if c.Shuffle {
			stream.Permute(all.rows, stream.Named(seed, "split"))
		}
	case s.standard > 0:
		ends = []int{s.standard, n}
	}
	roles := []int{0, 1, 2}
	if s.test != nil {
		parts[2] = whole(s.test)
	} else if len(ends) == 2 {
		roles = []int{0, 2}
	}
	from := 0
	for i, to := range ends {
		parts[roles[i]], from = part{s.rows, all.rows[from:to]}, to
	}
	return parts, nil
}

func (c Config) splitEnds(n int, testApart bool) (ends []int, err error) {
	switch total := floats.Sum(c.Split); {
	case len(c.Split) > 3 || math.Abs(total-1) > 0.0101:
		return nil, settings.Errorf("data.split", "%v adds up to %.4g; want two or three shares that add up to 1, such as [0.8, 0.2]", c.Split, total)
	case len(c.Split) == 3 && testApart:
		return nil, settings.Errorf("data.split", "the test rows have a file of their own; give two shares, for train and validation")
	}
	cumulative := floats.CumSum(slices.Clone(c.Split), c.Split)
	for i, from := 0, 0; i < len(c.Split); i++ {
		to := int(math.Round(cumulative[i] / cumulative[len(cumulative)-1] * float64(n)))
		if to == from && (i == 0 || c.Split[i] > 0) {
			return nil, settings.Errorf("data.split", "a share of %v gets none of the %d rows; raise it", c.Split[i], n)
		}
		ends, from = append(ends, to), to
	}
	return ends, nil
}

// Read reads another file as c reads its own, and returns the features of schema in the data's
// own units, as float64. Columns are matched by name where both have names; the label may be absent.
func Read(c Config, schema Schema, path string) (*tensor.Dense, error) {
	if set, ok := namedSets[c.Name]; ok && c.Label == (Column{}) {
		c.Label = set.label
	}
	t, err := c.read(path, c.like(schema))
	if err != nil {
		return nil, err
	}
	if t.gap > 0 { // a result for each row would slip out of line
		return nil, fmt.Errorf("%s: line %d: every value is missing; mend or remove the line", path, t.gap)
	}
	return identity(t.Width).apply(whole(t), tensor.Float64)
}
