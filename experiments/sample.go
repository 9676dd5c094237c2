package experiments

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"

	"gorgonia.org/tensor"

	"github.com/reef/reef/experiments/data"
	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/memory"
	"github.com/reef/reef/internal/site"
	"github.com/reef/reef/riemann"
)

// maxSampleValues bounds rows × columns of one call to Sample: 2 GB.
const maxSampleValues = 1 << 28

// Sample draws n rows in the data's own units, as float64. A ClassSampler draws its classes in their training shares.
func (r *Run) Sample(n int, rng *rand.Rand) (*tensor.Dense, error) {
	sampler := r.sampler()
	if sampler == nil {
		return nil, fmt.Errorf("a %s model cannot draw samples", r.Config.Model.Name())
	}
	return r.sample(n, 1, func() (*tensor.Dense, error) { return sampler(n, rng) })
}

// sampler returns the function that draws rows in the model's space, or nil if there is none.
func (r *Run) sampler() func(n int, rng *rand.Rand) (*tensor.Dense, error) {
	if r.SamplesClasses() {
		return func(n int, rng *rand.Rand) (*tensor.Dense, error) { return r.sampleClasses(r.drawClasses(n, rng), rng) }
	}
	if m, ok := r.Model.(Sampler); ok {
		return m.Sample
	}
	if _, ok := r.Model.(NoiseMapper); ok {
		return r.formulas().fromNoise.Sample
	}
	return nil
}

// checked passes on samples that are finite, in the run's type.
func (r *Run) checked(samples *tensor.Dense, err error) (*tensor.Dense, error) {
	if err == nil {
		samples, err = dense.Plain(samples)
	}
	if err != nil {
		return nil, err
	}
	return dense.As(r.Config.dtype(), samples), checkSamples(samples)
}

func checkSamples(samples *tensor.Dense) error {
	if !dense.AllFinite(samples) {
		return fmt.Errorf("the samples are %w", riemann.ErrNonFinite)
	}
	return nil
}

// wildSamples warns if a table's samples lie far outside its training rows, as those of a flow can while its likelihood looks well.
func (e *Experiment) wildSamples() string {
	const count, spans = 1000, 10
	if e.sampler() == nil || e.Space.Image != nil || e.Data.Share != nil {
		return ""
	}
	samples, err := e.judgedSamples(count)
	if err != nil {
		return "the model cannot draw samples: " + err.Error()
	}
	low, high := dense.Range(e.Data.Train)
	margin, wild := spans*cmp.Or(high-low, 1), 0
	for i := range dense.Rows(samples) {
		least, most := dense.Range(dense.Strip(samples, i, i+1))
		if least < low-margin || most > high+margin {
			wild++
		}
	}
	if wild == 0 {
		return ""
	}
	return fmt.Sprintf("%d of %d samples lie over %d times the data's whole range outside it; do not use them as they are", wild, count, spans)
}

// SampleAt is Sample for a Tempered model.
func (r *Run) SampleAt(n int, temperature float64, rng *rand.Rand) (*tensor.Dense, error) {
	m, ok := r.Model.(Tempered)
	if !ok {
		return nil, fmt.Errorf("a %s model has no temperature; leave it out", r.Config.Model.Name())
	}
	if !(temperature >= 0 && temperature <= 10) {
		return nil, fmt.Errorf("the temperature is %v; want 0 to 10", temperature)
	}
	return r.sample(n, 1, func() (*tensor.Dense, error) { return m.SampleAt(n, temperature, rng) })
}

// SampleGiven draws n whole rows, one after another, for each row of the inputs of a Conditional model.
func (r *Run) SampleGiven(inputs *tensor.Dense, n int, rng *rand.Rand) (*tensor.Dense, error) {
	m, err := r.conditional()
	if err == nil {
		inputs, err = dense.Table(inputs)
	}
	if err != nil {
		return nil, err
	}
	if dense.Width(inputs) != len(m.Inputs()) {
		return nil, fmt.Errorf("the inputs have %d columns, and the model takes %d", dense.Width(inputs), len(m.Inputs()))
	}
	columns, width := m.Inputs(), r.Space.Width
	var given *tensor.Dense
	rows, err := r.sample(n, dense.Rows(inputs), func() (*tensor.Dense, error) {
		picks := make([]int, n*dense.Rows(inputs))
		for i := range picks {
			picks[i] = i / n
		}
		given = dense.Take(inputs, picks)
		z := dense.Float64s(given)
		for at, x := range z {
			j := columns[at%len(columns)]
			z[at] = (x - r.Space.Transform.Origin(j)) / r.Space.Transform.Unit(j)
		}
		return m.SampleGiven(dense.From(r.Config.dtype(), z, given.Shape()...), rng)
	})
	if err != nil {
		return nil, err
	}
	for at := range dense.Size(given.Shape()) { // the inputs come back with all their digits
		rows.Float64s()[at/len(columns)*width+columns[at%len(columns)]] = dense.At(given, at)
	}
	return rows, nil
}

func (r *Run) sample(n, times int, draw func() (*tensor.Dense, error)) (_ *tensor.Dense, err error) {
	defer site.Recover(&err)
	most := maxSampleValues / r.Space.Width / times
	if n < 1 || n > most {
		return nil, fmt.Errorf("cannot draw %d rows; want 1 to %d at a time", n, most)
	}
	const copies = 4 // that a model and the transform make
	memory.Need(copies*8*float64(n*times*r.Space.Width), "the samples")
	z, err := draw()
	if err == nil {
		z, err = dense.Plain(z)
	}
	if err == nil {
		err = checkSamples(z)
	}
	if err != nil {
		return nil, err
	}
	return r.Space.Transform.Invert(z), nil
}

func (r *Run) conditional() (Conditional, error) {
	if m, ok := r.Model.(Conditional); ok {
		return m, nil
	}
	return nil, fmt.Errorf("a %s model takes no inputs to sample for; leave them out", r.Config.Model.Name())
}

// ReadInputs reads the inputs of a Conditional model from a file, as the training file was read. Its targets may be absent.
func (r *Run) ReadInputs(path string) (*tensor.Dense, error) {
	m, err := r.conditional()
	if err != nil {
		return nil, err
	}
	var values []float64
	columns, own := m.Inputs(), data.Schema{Width: len(m.Inputs())}
	read := func(c data.Config, schema data.Schema) error {
		values = nil
		return schema.Scan(c, path, func(rows *tensor.Dense) error {
			for at, v := range rows.Float64s() {
				if schema.Width == own.Width || slices.Contains(columns, at%schema.Width) {
					values = append(values, v)
				}
			}
			return nil
		})
	}
	for i := 0; i < len(columns) && r.Space.Columns != nil; i++ {
		own.Columns = append(own.Columns, r.Space.Columns[columns[i]])
	}
	bare := r.Config.Data // without names a file has just the inputs, or else the targets too
	bare.Label, bare.Weight, bare.Ignore = data.Column{}, data.Column{}, nil
	if err := read(bare, own); err != nil && (path == "-" || read(r.Config.Data, r.Space.Schema) != nil) {
		return nil, err
	}
	return dense.Wrap(values, len(values)/len(columns), len(columns)), nil
}
