package layers_test

import (
	"strings"
	"testing"

	"github.com/reef/reef/graph"
	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/layers"
)

func TestParamsFindsEachOnceInOrder(t *testing.T) {
	type model struct {
		layers.RMSNorm
		shared  *layers.Dense
		absent  *layers.Dense
		stack   layers.Sequential
		byName  map[string]*graph.Param
		teacher layers.Layer `params:"-"`
		cache   *layers.Cache
		step    *graph.Function
		self    *model
	}
	init := seeded()
	shared, teacher := layers.NewDense(init, "shared", 1, 1, 1), layers.NewBatchNorm(init, "teacher", 1)
	m := &model{
		RMSNorm: *layers.NewRMSNorm(init, "first", 1), shared: shared, absent: nil, teacher: teacher,
		stack:  layers.Sequential{shared, layers.Activation(graph.ReLU), layers.Residual{Layer: layers.NewEmbedding(init, "inner", 1, 1)}},
		byName: map[string]*graph.Param{"b": init.Zeros("b", 1), "a": init.Zeros("a", 1), "c": init.Zeros("c", 1)},
		cache:  layers.NewMultiHeadAttention(init, "a", 2, 1).NewCache(1, 1),
		step:   graph.NewFunction(graph.Options{Training: true}, func(_ *graph.Graph, in []node) []node { return []node{teacher.Forward(in[0])} }),
	}
	m.self = m
	must(m.step.Run(dense.New(init.Dtype, 2, 1)))
	var names []string
	for _, p := range layers.Params(m) {
		names = append(names, p.Name)
	}
	if strings.Join(names, " ") != "first.scale shared.weight shared.bias inner.table a b c" || layers.Params(nil) != nil {
		t.Errorf("got %v", names)
	}
}
