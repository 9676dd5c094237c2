package experiments

import (
	"errors"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"
	"gorgonia.org/tensor"

	"github.com/reef/reef/graph"
	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/op"
	"github.com/reef/reef/internal/settings"
)

// SamplesClasses reports whether the run can draw rows of a chosen class: its data had classes, and its model is a
// ClassSampler, or a NoiseMapper that takes labels.
func (r *Run) SamplesClasses() bool {
	return r.formulas().byClass != nil && len(r.Space.Classes) > 0
}

// SampleLabelled is like Sample, but also returns each row's label. All rows are of the class with the given label. If
// label is "", the classes are drawn with their training frequencies.
func (r *Run) SampleLabelled(n int, label string, rng *rand.Rand) (rows *tensor.Dense, labels []string, err error) {
	if r.formulas().byClass == nil {
		return nil, nil, settings.Errorf("", "a %s model does not sample by class; leave the label out", r.Config.Model.Name())
	}
	if !r.SamplesClasses() {
		return nil, nil, settings.Errorf("", "the run was trained without classes; leave the label out, or train with data.label")
	}
	class := 0
	if label != "" {
		if class, err = r.Space.Class(label); err != nil {
			return nil, nil, &ConfigError{Err: err}
		}
	}
	rows, err = r.sample(n, func() (*tensor.Dense, error) {
		classes := slices.Repeat([]float64{float64(class)}, n)
		if label == "" {
			classes = r.drawClasses(n, rng)
		}
		for _, class := range classes {
			labels = append(labels, r.Space.Classes[int(class)])
		}
		return r.sampleClasses(classes, rng)
	})
	return rows, labels, err
}

// drawClasses draws n class numbers, with the frequencies that the classes have in the training rows.
func (r *Run) drawClasses(n int, rng *rand.Rand) []float64 {
	shares, classes := distuv.NewCategorical(r.Space.ClassShares, rng), make([]float64, n)
	for i := range classes {
		classes[i] = shares.Rand()
	}
	return classes
}

func (r *Run) sampleClasses(classes []float64, rng *rand.Rand) (*tensor.Dense, error) {
	return r.formulas().byClass.SampleClasses(dense.From(r.Config.dtype(), classes, len(classes)), rng)
}

// A classMapper samples by class with the formula of a NoiseMapper. Its input has a label, and then a zero for each
// column of noise.
type classMapper struct {
	formula *graph.RowFunction
	width   int
}

func newClassMapper(o graph.Options, m NoiseMapper) classMapper {
	width := 1 + m.NoiseWidth()
	formula := func(in *graph.Node) *graph.Node {
		labels := graph.Reshape(graph.Slice(in, 1, 0, 1), -1)
		rows := m.FromNoise(graph.Normal(graph.Slice(in, 1, 1, width)), labels)
		if in.Graph().To(labels.ID()).Len() == 0 { // the samples would get labels that they do not follow
			return op.Fail(rows, errors.New("FromNoise ignores its labels, though Build asked for classes; use them, or give the model a Sample method"))
		}
		return rows
	}
	return classMapper{graph.NewRowFunction(o, formula), width}
}

func (m classMapper) SampleClasses(labels *tensor.Dense, rng *rand.Rand) (*tensor.Dense, error) {
	in := dense.New(labels.Dtype(), dense.Rows(labels), m.width)
	for i := range dense.Rows(labels) {
		dense.Write(in, i*m.width, []float64{dense.At(labels, i)})
	}
	return m.formula.Run(rng, in)
}
