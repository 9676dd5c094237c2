package graph_test

import (
	"math"
	"strings"
	"sync"
	"testing"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/reef/reef/graph"
	"github.com/reef/reef/graph/graphtest"
	"github.com/reef/reef/internal/alloctest"
	"github.com/reef/reef/internal/dense"
)

var must = gorgonia.Must

// The inputs on which gorgonia's own kernels or gradients are wrong.
func TestStockOperationsGiveTheRightValues(t *testing.T) {
	count, half := []float64{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}, -math.Ln2
	checkValues(t, []valueCase{
		{"a sum after Reshape", func(x node) node {
			return graph.Concat(0, graph.Reshape(must(gorgonia.Add(must(gorgonia.Reshape(x, tensor.Shape{1, 2})), constant(x, []int{1, 2}, 1, 2))), 2), x)
		}, []int{2}, []float64{1.5, 2.5}, []float64{2.5, 4.5, 1.5, 2.5}},
		{"gradient through a reshape that is used again", func(x node) node {
			h := must(gorgonia.Tanh(x))
			return gradientOf(must(gorgonia.Add(must(gorgonia.Reshape(must(gorgonia.Exp(must(gorgonia.Reshape(h, tensor.Shape{1, 2})))), tensor.Shape{2})), h)), x)
		}, []int{2}, count[:2], []float64{2, 1.3194285397}},
		{"Sum of an inner axis", func(x node) node { return must(gorgonia.Sum(x, 2)) }, []int{1, 2, 3, 2}, count, []float64{6, 9, 24, 27}},
		{"Mean of the last two axes", func(x node) node { return must(gorgonia.Mean(x, 2, 3)) }, []int{1, 2, 3, 2}, count, []float64{2.5, 8.5}},
		{"Max of an axis of length 1", func(x node) node { return must(gorgonia.Max(x, 2)) }, []int{2, 3, 1, 2}, count, count},
		{"SoftMax", func(x node) node { return must(gorgonia.SoftMax(x)) }, []int{2, 2}, []float64{0, 0, -110, -110}, []float64{0.5, 0.5, 0.5, 0.5}},
		{"LogSoftMax", func(x node) node { return must(gorgonia.LogSoftMax(x)) }, []int{2, 2}, []float64{0, 0, -110, -110}, []float64{half, half, half, half}},
		{"SoftMax of a column", func(x node) node { return must(gorgonia.SoftMax(x)) }, []int{3, 1}, []float64{0, 0, 0}, []float64{1, 1, 1}},
		{"Log of a SoftMax", func(x node) node {
			p := must(gorgonia.SoftMax(x))
			return graph.Concat(0, must(gorgonia.Log(p)), p)
		}, []int{3}, []float64{0, 0, -2000}, []float64{half, half, half - 2000, 0.5, 0.5, 0}},
		{"Log of a sum that is used again", func(x node) node {
			sum := must(gorgonia.Add(x, gorgonia.NewConstant(constant(x, nil, 1).Value().Data())))
			return graph.Concat(0, must(gorgonia.Log(sum)), sum)
		}, []int{1}, []float64{1}, []float64{math.Ln2, 2}},
		{"Log of a Sigmoid", func(x node) node { return must(gorgonia.Log(must(gorgonia.Sigmoid(x)))) }, []int{1}, []float64{-2000}, []float64{-2000}},
		{"gradient of InverseSqrt", func(x node) node { return gradientOf(must(gorgonia.InverseSqrt(x)), x) }, []int{1}, []float64{4}, []float64{-0.0625}},
		{"gradient of Max with ties", func(x node) node { return gradientOf(must(gorgonia.Max(x)), x) }, []int{2}, []float64{1, 1}, []float64{0.5, 0.5}},
		{"HadamardDiv by zero", func(x node) node { return must(gorgonia.HadamardDiv(x, graph.Scalar(x, 0))) }, []int{3}, []float64{-1, 0, 1}, []float64{-inf, math.NaN(), inf}},
		{"Rectify", func(x node) node { return must(gorgonia.Rectify(x)) }, []int{2}, []float64{-inf, 3}, []float64{0, 3}},
		{"Exp", func(x node) node { return must(gorgonia.Exp(x)) }, []int{1}, []float64{1e10}, []float64{inf}},
		{"gradient of Log(Softplus)", func(x node) node { return gradientOf(must(gorgonia.Log(must(gorgonia.Softplus(x)))), x) }, []int{1}, []float64{-90}, []float64{1}},
		{"gradient of Norm at zero", func(x node) node { return gradientOf(must(gorgonia.Norm(x, 0, 2)), x) }, []int{2}, []float64{0, 0}, []float64{0, 0}},
		{"Slice to one item", func(x node) node { return must(gorgonia.Slice(x, nil, gorgonia.S(1))) }, []int{1, 4}, count[:4], []float64{1}},
		{"Slice of three axes", func(x node) node { return must(gorgonia.Slice(x, gorgonia.S(1), gorgonia.S(1, 3), gorgonia.S(0))) }, []int{2, 3, 2}, count, []float64{8, 10}},
		{"second derivative", func(x node) node { return gradientOf(gradientOf(must(gorgonia.Cube(x)), x), x) }, []int{2}, count[1:3], []float64{6, 12}},
	})
}

// On ordinary inputs gorgonia's own machine is the truth for the values, and finite differences for the gradients.
func TestStockOperationsRunOnOurKernels(t *testing.T) {
	type formula = func(a, b node) (node, error)
	cases := map[string]formula{
		"Add": gorgonia.Add, "Sub": gorgonia.Sub, "HadamardProd": gorgonia.HadamardProd, "HadamardDiv": gorgonia.HadamardDiv, "Pow": gorgonia.Pow,
		"MaxBetween": gorgonia.MaxBetween, "MinBetween": gorgonia.MinBetween,
		"Mul":       func(a, b node) (node, error) { return gorgonia.Mul(a, must(gorgonia.Transpose(b))) },
		"Concat":    func(a, b node) (node, error) { return gorgonia.Concat(1, a, b) },
		"LeakyRelu": func(a, b node) (node, error) { return gorgonia.LeakyRelu(must(gorgonia.Sub(a, b)), 0.1) },
		"vectors": func(a, b node) (node, error) {
			row := must(gorgonia.Slice(b, gorgonia.S(1)))
			return gorgonia.Mul(must(gorgonia.OuterProd(must(gorgonia.Mul(a, row)), row)), must(gorgonia.Mul(row, row)))
		},
		"BatchedMatMul": func(a, b node) (node, error) {
			return gorgonia.BatchedMatMul(must(gorgonia.Reshape(a, tensor.Shape{2, 3, 2})), must(gorgonia.Reshape(b, tensor.Shape{2, 3, 2})), true, false)
		},
		"BroadcastAdd": func(a, b node) (node, error) {
			return gorgonia.BroadcastAdd(a, must(gorgonia.Mean(b, 0)), nil, []byte{0})
		},
	}
	for name, f := range map[string]func(a, b node, same bool) (node, error){
		"Lt": gorgonia.Lt, "Gt": gorgonia.Gt, "Lte": gorgonia.Lte, "Gte": gorgonia.Gte, "Eq": gorgonia.Eq, "Ne": gorgonia.Ne,
	} {
		cases[name] = func(a, b node) (node, error) { return f(a, b, true) }
	}
	for name, f := range map[string]func(node) (node, error){
		"Abs": gorgonia.Abs, "Sign": gorgonia.Sign, "Ceil": gorgonia.Ceil, "Floor": gorgonia.Floor, "Sin": gorgonia.Sin, "Cos": gorgonia.Cos,
		"Exp": gorgonia.Exp, "Log": gorgonia.Log, "Log2": gorgonia.Log2, "Neg": gorgonia.Neg, "Square": gorgonia.Square, "Sqrt": gorgonia.Sqrt,
		"Inverse": gorgonia.Inverse, "InverseSqrt": gorgonia.InverseSqrt, "Cube": gorgonia.Cube, "Tanh": gorgonia.Tanh,
		"Sigmoid": gorgonia.Sigmoid, "Log1p": gorgonia.Log1p, "Expm1": gorgonia.Expm1, "Softplus": gorgonia.Softplus,
	} {
		cases[name] = func(a, _ node) (node, error) { return f(a) }
	}
	for name, f := range cases {
		rng := seeded()
		a := &graph.Param{Name: "a", Value: dense.Generate(tensor.Float64, func() float64 { return 0.2 + rng.ExpFloat64() }, 3, 4)}
		b := &graph.Param{Name: "b", Value: dense.Generate(tensor.Float64, func() float64 { return 0.2 + rng.ExpFloat64() }, 3, 4)}
		build := func(g *graph.Graph) node { return must(f(a.Node(g), b.Node(g))) }
		if err := graphtest.CheckGradients(build, a, b); err != nil {
			t.Errorf("%s: %v", name, err)
		}
		ours := graph.NewFunction(graph.Options{}, func(g *graph.Graph, _ []node) []node { return []node{build(g)} })
		got, err := ours.Run()
		if err != nil {
			t.Fatal(err)
		}
		if allocations := alloctest.Warm(func() { _, _ = ours.Run() }); allocations > 0 {
			t.Errorf("%s allocates, so it runs through gorgonia's Do", name)
		}
		g := gorgonia.NewGraph()
		theirs := build(g)
		if err := gorgonia.NewTapeMachine(g).RunAll(); err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if want := theirs.Value().Data().([]float64); !alike(got[0].Float64s(), want, 1e-12) {
			t.Errorf("%s: got %v, want %v", name, got[0].Float64s(), want)
		}
	}
}

func TestStockBroadcastAlongAnInnerAxis(t *testing.T) {
	err := graphtest.CheckOperation(func(in ...node) node {
		return must(gorgonia.BroadcastHadamardProd(in[0], in[1], nil, []byte{2}))
	}, []int{2, 3, 4, 5}, []int{2, 3, 1, 5})
	if err != nil {
		t.Error(err)
	}
}

func TestTheSumInsideAStockMeanOrNormHasItsGradient(t *testing.T) {
	checkValues(t, []valueCase{
		{"Mean", func(x node) node { return gradientOf(must(gorgonia.Mean(x)), must(gorgonia.Sum(x))) }, []int{2}, []float64{3, -3}, []float64{0.5}},
		{"Norm", func(x node) node {
			sum := must(gorgonia.Sum(must(gorgonia.Square(x))))
			return gradientOf(must(gorgonia.Sqrt(sum)), sum)
		}, []int{2}, []float64{3, 4}, []float64{0.1}},
	})
}

func TestUnknownStockOperationsRunThroughTheirOwnDo(t *testing.T) {
	err := graphtest.CheckOperation(func(in ...node) node {
		y := must(gorgonia.Conv2d(in[0], in[1], tensor.Shape{2, 2}, []int{1, 1}, []int{1, 1}, []int{1, 1}))
		return must(gorgonia.MaxPool2D(graph.Tanh(y), tensor.Shape{2, 2}, []int{0, 0}, []int{2, 2}))
	}, []int{2, 2, 3, 3}, []int{3, 2, 2, 2})
	if err != nil {
		t.Error(err)
	}
}

func TestUnsoundStockOperationsAreRefused(t *testing.T) {
	for want, f := range map[string]func(x node) node{
		"graph.LogSumExp": func(x node) node { return must(gorgonia.LogSumExp(graph.Reshape(x, -1), 0)) },
		"graph.Dropout":   func(x node) node { return must(gorgonia.Dropout(x, 0.2)) },
		"graph.Normal":    func(x node) node { return graph.Add(x, gorgonia.GaussianRandomNode(x.Graph(), x.Dtype(), 0, 1, 5, 2)) },
		"graph.Every":     func(x node) node { return must(gorgonia.Slice(x, gorgonia.S(0, 5, 2))) },
		"comparisons":     func(x node) node { return must(gorgonia.Gt(x, x, false)) },
		"use graph.Constant": func(x node) node {
			return must(gorgonia.Add(graph.Sum(x), gorgonia.NewConstant(dense.New(tensor.Float64, 11))))
		},
		"has no name": func(x node) node {
			return graph.Add(x, gorgonia.NewMatrix(x.Graph(), x.Dtype(), gorgonia.WithShape(5, 2), gorgonia.WithInit(gorgonia.Ones())))
		},
		"rewrites for accuracy": func(x node) node {
			p := must(gorgonia.Sigmoid(x))
			return gradientOf(must(gorgonia.Log(p)), p)
		},
		"graph.MeanPool2D": func(x node) node {
			return must(gorgonia.AveragePool2D(graph.Reshape(x, 1, 1, 5, 2), tensor.Shape{2, 2}, []int{0, 0}, []int{2, 2}))
		},
		"layers.BatchNorm": func(x node) node {
			y, _, _, _, err := gorgonia.BatchNorm(x, graph.Slice(x, 0, 0, 1), graph.Slice(x, 0, 1, 2), 0.9, 1e-5)
			return must(y, err)
		},
		"no second derivative": func(x node) node {
			image := graph.Reshape(x, 1, 1, 5, 2)
			y := must(gorgonia.Conv2d(image, graph.Slice(image, 2, 0, 2), tensor.Shape{2, 2}, []int{1, 1}, []int{1, 1}, []int{1, 1}))
			return gradientOf(graph.Square(gradientOf(graph.Tanh(y), x)), x)
		},
		"panic": func(x node) node { return must(gorgonia.MaxBetween(x, graph.Scalar(x, 0))) },
	} {
		for _, engine := range engines {
			if _, err := evaluate(engine, f, dense.New(tensor.Float64, 5, 2)); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		}
	}
}

// Run with -race. The stock operations here use gorgonia's shared constants.
func TestGoroutinesBuildAndRunAtOnce(t *testing.T) {
	w := graphtest.Normal("w", seeded(), 70, 70)
	var turn sync.Mutex
	rectify := func(x node) node { // one of the stock functions that need a lock: see docs/operations.md
		turn.Lock()
		defer turn.Unlock()
		return must(gorgonia.Rectify(x))
	}
	var group sync.WaitGroup
	results := make([][]float64, 6)
	for i := range results {
		group.Go(func() {
			var err error
			results[i], err = evaluate(engines[i%2], func(x node) node {
				h := must(gorgonia.LeakyRelu(rectify(graph.MatMul(x, w.Node(x.Graph()))), 0.1))
				return gradientOf(must(gorgonia.BinaryXent(graph.Sigmoid(graph.Scale(h, 0.01)), x)), x)
			}, dense.Clone(w.Value))
			if err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	for _, got := range results {
		if !alike(got, results[0], 0) {
			t.Error("the goroutines disagree")
		}
	}
}

func TestGorgoniaGradAgrees(t *testing.T) {
	rng := seeded()
	params := []*graph.Param{graphtest.Normal("x", rng, 4, 3), graphtest.Normal("w", rng, 3, 3), graphtest.Normal("b", rng, 1, 3), graphtest.Normal("c", rng)}
	out, err := graph.NewFunction(graph.Options{Engine: graph.Tape}, func(g *graph.Graph, _ []node) []node {
		n := graph.Nodes(g, params)
		graph.Scalar(n[0], 7) // that nothing reads
		h := graph.ReLU(graph.Add(graph.MatMul(n[0], n[1]), n[2]))
		loss := graph.Add(graph.Mean(graph.LogSumExp(graph.Mul(h, n[3]), 1)), graph.LogDet(n[1]))
		theirs, err := gorgonia.Grad(loss, n...)
		if err != nil {
			t.Fatal(err)
		}
		return append(graph.Gradients(loss, n...), theirs...)
	}).Run()
	if err != nil {
		t.Fatal(err)
	}
	for i, p := range params {
		if ours, theirs := dense.Float64s(out[i]), dense.Float64s(out[len(params)+i]); !alike(ours, theirs, 1e-12) {
			t.Errorf("%s: Gradients gives %v and gorgonia.Grad %v", p.Name, ours, theirs)
		}
	}
}
