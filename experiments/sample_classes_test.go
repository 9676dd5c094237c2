package experiments_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gorgonia.org/tensor"

	"github.com/reef/reef/experiments"
	"github.com/reef/reef/experiments/data"
	"github.com/reef/reef/graph"
	"github.com/reef/reef/internal/dense"
)

// A mapper is a kind that asks for classes, learns nothing, and samples one column with a given formula.
type mapper struct {
	formula func(noise, labels *graph.Node) *graph.Node
}

func (mapper) Name() string                 { return "mapper" }
func (mapper) Defaults(*experiments.Config) {}
func (mapper) Params() []*graph.Param       { return nil }
func (mapper) NoiseWidth() int              { return 1 }

func (m mapper) Build(s experiments.Setup) (experiments.Model, error) {
	_, err := s.Classes()
	return m, err
}

func (mapper) Stages(e *experiments.Experiment) ([]experiments.Stage, error) {
	return cauchy{}.Stages(e)
}

func (m mapper) FromNoise(noise, labels *graph.Node) *graph.Node { return m.formula(noise, labels) }

func labelled(m mapper) *experiments.Experiment {
	c := experiments.NewConfig(m)
	c.Data.Tensor, c.Data.Label, c.Data.Split = dense.From(tensor.Float64, []float64{1, 0, 2, 1, 3, 1}, 3, 2), data.ColumnAt(1), []float64{1}
	return must(experiments.Prepare(c))
}

func TestFromNoiseAloneSamplesByClass(t *testing.T) {
	e := labelled(mapper{func(_, labels *graph.Node) *graph.Node { return graph.Reshape(labels, -1, 1) }})
	for _, n := range []int{1, 40} {
		rows, labels, err := e.SampleLabelled(n, "", rand.New(rand.NewPCG(1, 2)))
		got := must(rows, err).Float64s()
		if !slices.EqualFunc(got, labels, func(class float64, label string) bool { return e.Space.Classes[int(class)] == label }) {
			t.Errorf("the rows %v have the labels %v", got, labels)
		}
	}
}

func TestCheckFindsMistakesInFromNoise(t *testing.T) {
	for want, m := range map[string]mapper{
		"FromNoise ignores its labels": {func(noise, _ *graph.Node) *graph.Node { return noise }},
		"MatMul":                       {func(noise, labels *graph.Node) *graph.Node { return graph.MatMul(noise, graph.Reshape(labels, -1, 1)) }},
	} {
		if err := labelled(m).Check(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
