package data

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/mpi"
	"github.com/reef/reef/internal/settings"
	"github.com/reef/reef/layers/mixture"
)

// A Set is data in a model's space, one example to a row. Validation and Test may be nil.
type Set struct {
	Train, Validation, Test *tensor.Dense
	Labels                  Labels
	Weights                 Weights
	// Stream is set if the training rows stay on disk. Each part above is then a random sample, of up to 50,000 rows.
	Stream *Stream
	// Share is set if several MPI ranks hold the training rows. Train, with its labels and weights, is then this rank's.
	Share *Share
	Space
	// Truth is the mixture that the rows were drawn from, in their own units, if that is known.
	Truth *mixture.Gaussians
	// Hash is a digest of the features as they were read, before the split.
	Hash string
}

// Weights is the weight column of each part of a Set. A part without one is nil.
type Weights struct{ Train, Validation, Test []float64 }

// A Space ties a model's inputs to the columns of the data.
type Space struct {
	Schema
	Transform *Transform
}

// like returns the schema to match, or nil for the zero Space.
func (s Space) like() *Schema {
	if s.Transform == nil {
		return nil
	}
	return &s.Schema
}

// A Schema describes a row in the data's own units.
type Schema struct {
	Width     int        `json:"width"`
	Columns   []string   `json:"columns,omitempty"`    // names, if the file had a header
	Image     []int      `json:"image,omitempty"`      // channels, height and width, if rows are images
	Range     [2]float64 `json:"range"`                // of the values, if rows are images: black and white
	ZeroBased bool       `json:"zero_based,omitempty"` // the indices of a LIBSVM file
}

// Name is that of feature j or, without a header, x0, x1 and so on.
func (s Schema) Name(j int) string {
	if s.Columns != nil {
		return s.Columns[j]
	}
	return fmt.Sprint("x", j)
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
	rows  []int
	share *Share // if the table holds only one rank's rows
}

// whole is all the rows of t.
func whole(t *table) part {
	p := part{table: t, rows: make([]int, t.length())}
	for i := range p.rows {
		p.rows[i] = i
	}
	return p
}

func (p part) ownWeights() (weights []float64) {
	for i := 0; i < len(p.rows) && len(p.weights) > 0; i++ {
		weights = append(weights, p.weights[p.rows[i]])
	}
	return weights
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
	if c.Seed >= 0 {
		seed = c.Seed
	}
	if c.Stream && c.Limit > 0 {
		return nil, settings.Errorf("data.limit", "a stream reads all of its files; turn data.stream off, or name fewer shards")
	}
	if c.Stream {
		return c.loadStream(seed, dtype, space)
	}
	source, err := c.open(seed, space.like())
	if err != nil {
		return nil, err
	}
	parts, err := c.split(source, seed)
	if err != nil {
		return nil, err
	}
	for i := range parts {
		parts[i].localise(c.ranks)
	}
	if len(parts[0].rows) == 0 {
		return nil, errNoShare(c.ranks)
	}
	if space.Transform == nil {
		space, err = c.fitPart(parts[0])
	} else if source.rows.Width != space.Width {
		err = fmt.Errorf("the data has %d features, but the model was made for %d", source.rows.Width, space.Width)
	}
	if err != nil {
		return nil, err
	}
	set, err := newSet(parts, space, dtype)
	if err != nil {
		return nil, err
	}
	set.Truth = source.truth
	set.Hash, err = source.hash(c.ranks)
	return set, err
}

func (c Config) fitPart(train part) (Space, error) {
	s, err := c.newStatistics(train.Width)
	if err = cmp.Or(err, train.setImage(c.Shape)); err != nil {
		return Space{}, err
	}
	row := make([]float64, train.Width)
	for _, i := range train.rows {
		train.row(row, i)
		s.add(row)
	}
	if err := s.merge(c.ranks); err != nil {
		return Space{}, err
	}
	return c.fit(train.Schema, s)
}

func newSet(parts [3]part, space Space, dtype tensor.Dtype) (_ *Set, err error) {
	set := &Set{Space: space, Share: parts[0].share}
	if set.Labels, err = labelsOf(parts, dtype); err != nil {
		return nil, err
	}
	weights := []*[]float64{&set.Weights.Train, &set.Weights.Validation, &set.Weights.Test}
	for i, into := range []**tensor.Dense{&set.Train, &set.Validation, &set.Test} {
		if *weights[i], err = parts[i].joinWeights(); err != nil {
			return nil, err
		}
		if *weights[i] != nil && slices.Max(*weights[i]) == 0 {
			return nil, settings.Errorf("data.weight", "every %s row has the weight 0; name another column", []string{"training", "validation", "test"}[i])
		}
		if len(parts[i].rows) > 0 {
			if *into, err = space.Transform.apply(parts[i], dtype); err != nil {
				return nil, err
			}
		}
	}
	if set.Share != nil {
		set.Share.Weights, set.Weights.Train = set.Weights.Train, parts[0].ownWeights()
	}
	return set, set.joinHeldOut(parts, dtype)
}

// A source is data before the split.
type source struct {
	rows, test *table // test may be nil
	ends       []int  // of the standard split, if there is one; see namedSet
	shuffled   bool
	truth      *mixture.Gaussians
}

func (s source) hash(ranks *mpi.Group) (string, error) {
	digests, err := mpi.Gather(ranks, s.rows.digest())
	var all [2][8]uint32
	for _, digest := range digests {
		for j, word := range digest {
			all[0][j] += word
		}
	}
	if s.test != nil {
		all[1] = s.test.digest()
	}
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, all))), err
}

func (c Config) open(seed int64, like *Schema) (s source, err error) {
	switch {
	case c.Name != "" && c.Path != "":
		return s, settings.Errorf("data.path", `data.name is set too; keep one, or set the other to ""`)
	case c.Tensor != nil:
		if s.rows, err = fromTensor(c.Tensor, c.newCollector(like).pick); err == nil && c.Weights != nil {
			err = s.rows.weigh(c.Weights)
		}
	case c.Weights != nil:
		return s, errors.New("data: Weights goes with Tensor; for a file, name a column as Weight")
	case c.Name == "separated":
		s, err = c.Separated.open(seed)
	case c.Name != "":
		s, err = c.openNamed(seed)
	case c.Path != "":
		into := c.newCollector(like)
		into.deal = deal{c.ranks, 1}
		s.rows, err = into.gather(func() error { return c.readFiles(shards(c.Path), into) })
		err = blame("data.path", err)
	default:
		return s, settings.Errorf("data.path", "no data; set data.path to a file, or data.name to one of %s", names())
	}
	if err == nil && c.ranks != nil && s.rows.numbers == nil {
		if s.rows = s.rows.cut(c.ranks); s.rows == nil {
			return s, errNoShare(c.ranks)
		}
	}
	if err == nil && c.TestPath != "" {
		s.test, err = c.asNamed().read(c.TestPath, &s.rows.Schema)
		err = blame("data.test_path", err)
	}
	return s, err
}

func (t *table) weigh(weights []float64) error {
	if len(weights) != dense.Rows(t.values) {
		return fmt.Errorf("data: there are %d weights for %d rows; give one for each", len(weights), dense.Rows(t.values))
	}
	if i := slices.IndexFunc(weights, func(w float64) bool { return w < 0 || !dense.Finite(w) }); i >= 0 {
		return fmt.Errorf("data: weight %d (from 0) is %v; want numbers of 0 or more", i, weights[i])
	}
	t.weights = weights
	return nil
}

// blame makes a missing file the fault of the key that names it.
func blame(key string, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return settings.Errorf(key, "%w; a path in a file is relative to that file", err)
	}
	return err
}

// Scan reads another file, or for "-" the standard input, as c reads its own. It visits the features of
// schema a block of rows at a time, in the data's own units, as float64. Columns are matched by name where
// both have names; the label may be absent.
func Scan(c Config, schema Schema, path string, visit func(rows *tensor.Dense) error) error {
	c = c.asNamed()
	c.Stream = false // it streams what it can, and refuses nothing
	into := c.newCollector(&schema)
	into.aligned = true
	return c.scan(shards(path), into, func(_, _ int, block *table) error {
		rows, err := identity(block.Width).apply(whole(block), tensor.Float64)
		if err != nil {
			return err
		}
		return visit(rows)
	})
}

// LoadTest reads the file of data.test_path alone, into a space.
func LoadTest(c Config, space Space, dtype tensor.Dtype) (*Set, error) {
	t, err := c.asNamed().read(c.TestPath, &space.Schema)
	if err != nil {
		return nil, blame("data.test_path", err)
	}
	return newSet([3]part{2: whole(t)}, space, dtype)
}
