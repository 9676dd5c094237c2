package experiments

import (
	"cmp"
	"fmt"
	"math/rand/v2"

	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/memory"
	"github.com/reef/reef/internal/site"
	"github.com/reef/reef/internal/stream"
	"github.com/reef/reef/riemann"
)

// maxSampleValues bounds rows × columns of one call to Sample: 2 GB.
const maxSampleValues = 1 << 28

// Sample draws n rows in the data's own units, as float64. If SamplesClasses is true, classes occur as often as in the training rows.
func (r *Run) Sample(n int, rng *rand.Rand) (*tensor.Dense, error) {
	sampler := r.sampler()
	if sampler == nil {
		return nil, fmt.Errorf("a %s model cannot draw samples", r.Config.Model.Name())
	}
	return r.sample(n, func() (*tensor.Dense, error) { return sampler(n, rng) })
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

// checkFromNoise finds mistakes in the formula of a model that samples with FromNoise alone. Other ways to sample may
// need a trained model, so they are not tried.
func (r *Run) checkFromNoise() error {
	switch r.Model.(type) {
	case Sampler, ClassSampler:
	case NoiseMapper:
		_, err := r.sampler()(2, stream.Named(0, "evaluation"))
		if err != nil {
			return fmt.Errorf("sampling with FromNoise: %w", err)
		}
	}
	return nil
}

// checked converts the result of a sampler to the run's type, and returns an error if a sample is not finite.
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

// wildSamples returns a warning if samples of tabular data lie far outside the range of the training rows, and otherwise
// "". A flow can do this even when its likelihood is good.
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

// SampleAt is like Sample, at a temperature from 0 to 10. The model must be Tempered.
func (r *Run) SampleAt(n int, temperature float64, rng *rand.Rand) (*tensor.Dense, error) {
	m, ok := r.Model.(Tempered)
	if !ok {
		return nil, fmt.Errorf("a %s model has no temperature; leave it out", r.Config.Model.Name())
	}
	if !(temperature >= 0 && temperature <= 10) {
		return nil, fmt.Errorf("the temperature is %v; want 0 to 10", temperature)
	}
	return r.sample(n, func() (*tensor.Dense, error) { return m.SampleAt(n, temperature, rng) })
}

// checkCount returns an error if n is below 1, or if n × times rows are too many for one call.
func (r *Run) checkCount(n, times int) error {
	width := max(r.Space.Width, r.Space.Transform.Width())
	most := maxSampleValues / width / times
	if n < 1 || n > most {
		return fmt.Errorf("cannot draw %d rows; want 1 to %d at a time", n, most)
	}
	const copies = 4 // of the samples, made by the model and the transform
	memory.Need(copies*8*float64(n*times*width), "the samples")
	return nil
}

func (r *Run) sample(n int, draw func() (*tensor.Dense, error)) (_ *tensor.Dense, err error) {
	defer site.Recover(&err)
	if err := r.checkCount(n, 1); err != nil {
		return nil, err
	}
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
