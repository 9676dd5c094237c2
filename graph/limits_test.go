package graph_test

import (
	"math"
	"slices"
	"testing"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/reef/reef/graph"
	"github.com/reef/reef/internal/dense"
)

// A limitCase gives f at the vector x and, where they are not nil, the gradient of Σ f and that of the gradient's sum.
type limitCase struct {
	name                       string
	f                          func(x node) node
	x, value, slope, curvature []float64
}

// checkLimits takes a relative tolerance alone, so that a 0 must be exact.
func checkLimits(t *testing.T, dtype tensor.Dtype, cases []limitCase) {
	t.Helper()
	near := func(a, b float64) bool { return a == b || math.IsNaN(a) && math.IsNaN(b) || math.Abs(a/b-1) < 1e-5 }
	for _, c := range cases {
		slope := func(x node) node { return gradientOf(c.f(x), x) }
		formulas := []func(node) node{c.f, slope, func(x node) node { return gradientOf(slope(x), x) }}
		for order, want := range [][]float64{c.value, c.slope, c.curvature} {
			for _, engine := range engines {
				if want == nil {
					continue
				}
				got, err := evaluate(engine, formulas[order], dense.From(dtype, c.x, len(c.x)))
				if err != nil || !slices.EqualFunc(got, want, near) {
					t.Errorf("%s of %.3g, derivative %d, %s, %v: got %v, %v; want %v", c.name, c.x[:min(8, len(c.x))], order, engine, dtype, got, err, want)
				}
			}
		}
	}
}

func limitAll(f func(node, ...int) node) func(node) node {
	return func(x node) node { return f(x) }
}

func limitStock(f func(node, ...int) (node, error)) func(node) node {
	return func(x node) node { return gorgonia.Must(f(x)) }
}

func limitPower(exponent float64) func(node) node {
	return func(x node) node { return graph.Pow(x, graph.Scalar(x, exponent)) }
}

func TestLimitsOfTies(t *testing.T) {
	type v = []float64
	const third = 1.0 / 3
	x, shares := v{1, 1, 0, 0, 1, 0, 0, 0}, v{third, third, 0.25, 0.25, third, 0, 0.25, 0.25}
	cube := func(x node) node { return graph.Reshape(x, 2, 2, 2) }
	for _, dtype := range dtypes {
		checkLimits(t, dtype, []limitCase{
			{"Max", func(x node) node { return graph.Max(cube(x), 0, 2) }, x, v{1, 0}, shares, make(v, 8)},
			{"stock Max", func(x node) node { return gorgonia.Must(gorgonia.Max(cube(x), 0, 2)) }, x, v{1, 0}, shares, nil},
			{"Min", func(x node) node { return graph.Min(cube(x), 0, 2) }, x, v{0, 0}, v{0, 0, 0.25, 0.25, 0, 1, 0.25, 0.25}, nil},
			{"MaxPool2D", func(x node) node { return graph.MaxPool2D(graph.Reshape(x, 1, 1, 2, 2), 2, 2) }, v{1, 1, 1, 0}, v{1}, v{third, third, third, 0}, nil},
			{"Max", limitAll(graph.Max), v{-inf, -inf}, v{-inf}, v{0.5, 0.5}, nil},
		})
	}
}

func TestLimitsAtInfinity(t *testing.T) {
	type v = []float64
	nan := math.NaN()
	ends, flat, ramp := v{-inf, inf}, v{0, 0}, v{0, 1}
	leaky := func(slope float64) func(node) node { return func(x node) node { return graph.LeakyReLU(x, slope) } }
	elementwise := []limitCase{
		{"ReLU", graph.ReLU, ends, v{0, inf}, ramp, flat},
		{"LeakyReLU 0", leaky(0), ends, v{0, inf}, ramp, flat},
		{"LeakyReLU", leaky(0.5), ends, ends, v{0.5, 1}, flat},
		{"ELU", graph.ELU, v{-inf, inf, 0}, v{-1, inf, 0}, v{0, 1, 1}, v{0, 0, 1}},
		{"GELU", graph.GELU, v{-inf, inf, -3e38, 3e38}, v{0, inf, 0, 3e38}, v{0, 1, 0, 1}, make(v, 4)},
		{"SiLU", graph.SiLU, v{-inf, inf, -3e38, 3e38}, v{0, inf, 0, 3e38}, v{0, 1, 0, 1}, make(v, 4)},
		{"Sigmoid", graph.Sigmoid, ends, ramp, flat, flat},
		{"Softplus", graph.Softplus, ends, v{0, inf}, ramp, flat},
		{"LogSigmoid", graph.LogSigmoid, ends, v{-inf, 0}, v{1, 0}, flat},
		{"LogSoftplus", graph.LogSoftplus, ends, ends, v{1, 0}, flat},
		{"Tanh", graph.Tanh, ends, v{-1, 1}, flat, flat},
		{"Erf", graph.Erf, ends, v{-1, 1}, flat, flat},
		{"Abs", graph.Abs, ends, v{inf, inf}, v{-1, 1}, flat},
		{"Clamp", func(x node) node { return graph.Clamp(x, 0, 1) }, ends, ramp, flat, flat},
		{"Exp", graph.Exp, ends, v{0, inf}, v{0, inf}, v{0, inf}},
		{"Expm1", graph.Expm1, ends, v{-1, inf}, v{0, inf}, v{0, inf}},
		{"Reciprocal", graph.Reciprocal, ends, flat, flat, flat},
		{"Log", graph.Log, v{inf}, v{inf}, v{0}, v{0}},
		{"Log1p", graph.Log1p, v{inf}, v{inf}, v{0}, v{0}},
		{"Sqrt", graph.Sqrt, v{inf}, v{inf}, v{0}, v{0}},
		{"2ˣ", func(x node) node { return graph.Pow(graph.Scalar(x, 2), x) }, ends, v{0, inf}, v{0, inf}, nil},
		{"∞ˣ", func(x node) node { return graph.Pow(graph.Scalar(x, inf), x) }, v{-1}, v{0}, v{0}, nil},
		{"x to the ∞", limitPower(inf), v{0.5}, v{0}, v{0}, nil},
	}
	for _, c := range slices.Clone(elementwise) {
		elementwise = append(elementwise, limitCase{c.name, c.f, v{nan}, v{nan}, nil, nil})
	}
	first := func(f func(node, int) node) func(node) node {
		return func(x node) node { return graph.Slice(f(x, 0), 0, 0, 1) }
	}
	curved := func(x node) node { // the Hessian's first row is the gradient of this
		return graph.Slice(gradientOf(graph.LogSumExp(x), x), 0, 0, 1)
	}
	masked, hidden := v{0, 0, -inf}, v{-inf, -inf}
	for _, dtype := range dtypes {
		checkLimits(t, dtype, elementwise)
		checkLimits(t, dtype, []limitCase{
			{"LogSumExp", limitAll(graph.LogSumExp), hidden, v{-inf}, flat, flat},
			{"LogSumExp", limitAll(graph.LogSumExp), v{0, inf}, v{inf}, ramp, flat},
			{"LogSumExp", limitAll(graph.LogSumExp), v{0, nan}, v{nan}, v{nan, nan}, nil},
			{"gradient of LogSumExp", curved, masked, v{0.5}, v{0.25, -0.25, 0}, nil},
			{"Softmax", first(graph.Softmax), hidden, v{0}, flat, flat},
			{"LogSoftmax", first(graph.LogSoftmax), masked, v{-math.Ln2}, v{0.5, -0.5, 0}, v{0, 0, 0}},
			{"Mean", limitAll(graph.Mean), v{1, 2, -inf}, v{-inf}, v{1.0 / 3, 1.0 / 3, 1.0 / 3}, nil},
			{"Mean", limitAll(graph.Mean), v{1, 2, nan}, v{nan}, nil, nil},
			{"Variance", limitAll(graph.Variance), v{1, 2, nan}, v{nan}, nil, nil},
			{"Std", limitAll(graph.Std), v{1, 2, nan}, v{nan}, nil, nil},
			{"Norm", limitAll(graph.Norm), v{1, nan}, v{nan}, v{nan, nan}, nil},
			{"Norm", limitAll(graph.Norm), v{1, -inf}, v{inf}, nil, nil},
		})
	}
}

func TestLimitsOfDropout(t *testing.T) {
	for _, engine := range engines {
		for _, dtype := range dtypes {
			f := graph.NewFunction(graph.Options{Engine: engine, Training: true}, func(_ *graph.Graph, in []node) []node {
				y := graph.Dropout(in[0], 0.5)
				return []node{y, gradientOf(y, in[0])}
			})
			f.Rand = seeded()
			x := slices.Repeat([]float64{inf, -inf, math.NaN()}, 10)
			out, err := f.Run(dense.From(dtype, x, len(x)))
			if err != nil {
				t.Fatal(err)
			}
			for i, kept := range dense.Float64s(out[1]) {
				if kept == 0 && !math.IsNaN(x[i]) {
					x[i] = 0
				}
			}
			if got := dense.Float64s(out[0]); !alike(got, x, 0) || !slices.Contains(x, 0) {
				t.Errorf("%s, %v: got %v, want %v", engine, dtype, got, x)
			}
		}
	}
}

func TestLimitsOfTheRange(t *testing.T) {
	type v = []float64
	stockNorm := func(x node) node { return gorgonia.Must(gorgonia.Norm(x, 0, 2)) }
	for dtype, e := range map[tensor.Dtype]struct{ top, huge, subnormal float64 }{
		tensor.Float32: {3e38, 1e20, 0x1p-140},
		tensor.Float64: {1.7e308, 1e155, 0x1p-1060},
	} {
		top, huge, root := e.top, e.huge, math.Sqrt(e.top)
		for _, s := range []float64{top / 5, huge, root / 100, 1, 1 / huge, 100 / top, e.subnormal} {
			checkLimits(t, dtype, []limitCase{
				{"Norm", limitAll(graph.Norm), v{3 * s, 4 * s}, v{5 * s}, v{0.6, 0.8}, nil},
				{"stock Norm", stockNorm, v{3 * s, 4 * s}, v{5 * s}, v{0.6, 0.8}, nil},
				{"Std", limitAll(graph.Std), v{-s, 5 * s}, v{3 * s}, v{-0.5, 0.5}, nil},
				{"Mean", limitAll(graph.Mean), v{3 * s, 4 * s, 5 * s}, v{4 * s}, nil, nil},
				{"stock Mean", limitStock(gorgonia.Mean), v{3 * s, 4 * s, 5 * s}, v{4 * s}, v{1.0 / 3, 1.0 / 3, 1.0 / 3}, nil},
				{"√x", limitPower(0.5), v{s}, v{math.Sqrt(s)}, v{0.5 / math.Sqrt(s)}, nil},
				{"x⁰", limitPower(0), v{s}, v{1}, v{0}, nil},
				{"Sqrt", graph.Sqrt, v{s}, v{math.Sqrt(s)}, v{0.5 / math.Sqrt(s)}, nil},
			})
		}
		checkLimits(t, dtype, []limitCase{
			{"Mean", limitAll(graph.Mean), v{top, top, -top, -top, top}, v{top / 5}, nil, nil},
			{"MeanPool2D", func(x node) node { return graph.MeanPool2D(graph.Reshape(x, 1, 1, 2, 2), 2, 2) }, v{top, top, top, top}, v{top}, nil, nil},
			{"Variance", limitAll(graph.Variance), v{2 * root, 0, 0, 0}, v{0.75 * top}, v{0.75 * root, -root / 4, -root / 4, -root / 4}, nil},
			{"Variance", limitAll(graph.Variance), v{top, top / 3, 0}, v{inf}, nil, nil},
			{"Std", limitAll(graph.Std), v{top, -top, -top, -top}, v{top * math.Sqrt(0.75)}, nil, nil},
			{"a/x", func(x node) node { return graph.Div(graph.Scalar(x, huge), x) }, v{huge}, v{1}, v{-1 / huge}, nil},
			{"a/x", func(x node) node { return graph.Div(graph.Scalar(x, 1e-10/huge), x) }, v{1e-10 / huge}, v{1}, v{-1e10 * huge}, nil},
			{"log(1/x)", func(x node) node { return graph.Log(graph.Reciprocal(x)) }, v{1 / huge}, v{math.Log(huge)}, v{-huge}, nil},
		})
	}
	logDet := func(x node) node { return graph.LogDet(graph.Reshape(x, 1, 1)) }
	checkLimits(t, tensor.Float64, []limitCase{
		{"LogDet", logDet, v{1e-320}, v{-736.8272}, nil, nil},
		{"Log", graph.Log, v{1e-320}, v{-736.8272}, nil, nil},
		{"Pow", limitPower(0.25), v{0x1p-1060}, v{0x1p-265}, v{0x1p793}, nil},
	})
}

func TestLimitsOfCancellation(t *testing.T) {
	type v = []float64
	byHand := func(x node) node { // down columns, where rounding errors are the largest
		x = graph.Reshape(x, -1, 2)
		return graph.Norm(graph.Div(graph.Sub(x, graph.Mean(x, 0)), graph.Sqrt(graph.Shift(graph.Variance(x, 0), 1e-5))))
	}
	stockGap := func(x node) node {
		return graph.Norm(graph.Sub(x, gorgonia.Must(gorgonia.Mean(graph.Reshape(x, -1, 2)))))
	}
	for dtype, whole := range map[tensor.Dtype]float64{tensor.Float32: 1 << 23, tensor.Float64: 1 << 52} {
		for _, n := range []int{4, 6, 8, 200, 20002} {
			for _, level := range []float64{4321.7, -0.1, 2.9e38} {
				x := slices.Repeat(v{level}, n)
				checkLimits(t, dtype, []limitCase{
					{"standardised", byHand, x, v{0}, nil, nil},
					{"less the stock Mean", stockGap, x, v{0}, nil, nil},
					{"Variance", limitAll(graph.Variance), x, v{0}, make(v, n), nil},
					{"Std", limitAll(graph.Std), x, v{0}, make(v, n), nil},
				})
			}
		}
		neighbours := slices.Repeat(v{whole, whole + 1}, 50) // their mean is no float
		checkLimits(t, dtype, []limitCase{
			{"Variance", limitAll(graph.Variance), neighbours, v{0.25}, nil, nil},
			{"Std", limitAll(graph.Std), neighbours, v{0.5}, slices.Repeat(v{-0.01, 0.01}, 50), nil},
			{"Mean", limitAll(graph.Mean), v{4 * whole, -4 * whole, 1}, v{1.0 / 3}, nil, nil},
		})
	}
}

// The guards may overflow on their way, which is no fault of the formula.
func TestLimitsPassCheckFinite(t *testing.T) {
	for name, f := range map[string]func(node) node{
		"Norm": limitAll(graph.Norm), "Mean": limitAll(graph.Mean), "Std": limitAll(graph.Std),
		"GELU": graph.GELU, "SiLU": graph.SiLU, "Erf": graph.Erf, "Pow": limitPower(0.5),
	} {
		_, err := graph.NewFunction(graph.Options{CheckFinite: true}, func(_ *graph.Graph, in []node) []node {
			y := f(in[0])
			return []node{y, gradientOf(y, in[0])}
		}).Run(dense.Wrap([]float32{6e19, 8e19, 1}, 3))
		if err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestLimitsStdGradients(t *testing.T) {
	for _, axes := range [][]int{{}, {0}, {0, 2}} {
		checkTwice(t, "Std", func(in []node) node { return graph.Std(in[0], axes...) }, []int{3, 2, 2})
	}
}
