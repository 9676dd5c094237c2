package graph_test

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gorgonia.org/tensor"

	"github.com/reef/reef/graph"
	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/ir"
	"github.com/reef/reef/internal/onnxtest"
	"github.com/reef/reef/internal/op"
	"github.com/reef/reef/internal/vec"
)

// An onnxRow is a formula of x, which is N×4×4. Its name starts with the label of an operation that it holds.
type onnxRow struct {
	name    string
	formula func(x node) node
}

// weights is a parameter that is the same at each trace.
func weights(like node, shape ...int) node {
	value := dense.Generate(like.Dtype(), rand.New(rand.NewPCG(1, 2)).NormFloat64, shape...)
	return (&graph.Param{Name: "Parameter", Value: value}).Node(like.Graph())
}

func aboveZero(x node) node { return graph.Shift(graph.Abs(x), 0.1) }
func asImages(x node) node  { return graph.Reshape(x, -1, 2, 2, 4) }

// places is whole numbers from 0 to 3, which depend on x.
func places(x node) node { return graph.Floor(graph.Clamp(graph.Shift(x, 2), 0, 3)) }

func withWeights(f func(a, b node) node) func(node) node {
	return func(x node) node { return f(x, weights(x, 1, 4, 1)) }
}

func along(f func(node, int) node, axis int) func(node) node {
	return func(x node) node { return f(x, axis) }
}

func withAxes(f func(node, ...int) node, axes ...int) func(node) node {
	return func(x node) node { return f(x, axes...) }
}

func backward(f func(node) node) func(node) node {
	return func(x node) node { return graph.Gradients(graph.Sum(graph.Square(f(x))), x)[0] }
}

func convolving(f func(x, filters node, o graph.ConvOptions) node, o graph.ConvOptions) func(node) node {
	return func(x node) node { return f(asImages(x), weights(x, 2, 2/max(1, o.Groups), 2, 3), o) }
}

func pooled(x node) node { return graph.MaxPool2D(graph.Reshape(x, -1, 1, 4, 4), 2, 1) }

var exportable = []onnxRow{
	{"input0", func(x node) node { return x }},
	{"Parameter", func(x node) node { return weights(x, 3) }},
	{"constant", func(x node) node { return graph.Add(x, graph.Identity(x)) }},
	{"constant that counts the rows", func(x node) node { return graph.Arange(x, graph.Length(x, 0)) }},
	{"constant that is the batch length", func(x node) node { return graph.Scalar(x, float64(graph.Length(x, 0))) }},
	{"constant of zeros", func(x node) node { return graph.Constant(x.Graph(), dense.New(x.Dtype(), graph.Length(x, 0), 3)) }},
	{"Reshape", withAxes(graph.Reshape, -1, 2)},
	{"Reshape to two free axes", func(x node) node { return graph.MatMul(graph.Reshape(x, -1, 4), graph.Reshape(x, 4, -1)) }},
	{"StopGradient", graph.StopGradient},
	{"Broadcast", func(x node) node { return graph.Broadcast(graph.Sum(x, 1), graph.Length(x, 0), 3, 4) }},
	{"Transpose", withAxes(graph.Transpose, 2, 0, 1)},
	{"Pick", func(x node) node { return graph.Every(graph.Slice(x, 2, 1, 4), 2, 2) }},
	{"Pick of the last row", func(x node) node { return graph.Slice(x, 0, -1, 0) }},
	{"Pick of windows", pooled},
	{"Pick of a diagonal along the batch", func(x node) node {
		return graph.Diagonal(graph.MatMul(graph.Reshape(x, -1, 16), graph.Transpose(graph.Reshape(x, -1, 16))))
	}},
	{"Place side by side", func(x node) node { return graph.Concat(1, x, graph.Sum(x, 1), x) }},
	{"Place along the batch", func(x node) node { return graph.Pad(graph.Concat(0, x, weights(x, 2, 4, 4)), 0, 1, 2) }},
	{"Place with steps", backward(func(x node) node { return graph.Every(x, 1, 2) })},
	{"Place of windows", backward(pooled)},
	{"Cast", func(x node) node { return graph.Cast(graph.Cast(graph.Floor(x), tensor.Float32), tensor.Float64) }},
	{"Affine", func(x node) node { return graph.Shift(graph.Scale(x, 0.3), -2) }},
	{"Affine by 1/N", func(x node) node { return graph.Gradients(graph.Mean(graph.Square(x)), x)[0] }},
	{"Select", func(x node) node { return graph.Where(x, graph.Log(x), weights(x, 1, 1, 4)) }},
	{"Sum", withAxes(graph.Sum, 0, 2)},
	{"Max", withAxes(graph.Max, 1)},
	{"Max in ArgMax along the batch", along(graph.ArgMax, 0)},
	{"MatMul", func(x node) node {
		return graph.MatMul(graph.MatMul(weights(x, 3, 4), x), graph.MatMul(x, weights(x, 4, 2)))
	}},
	{"Gather", func(x node) node { return graph.Gather(weights(x, 3, 4, 2), places(x), 1) }},
	{"Gather in Flip along the batch", along(graph.Flip, 0)},
	{"Gather in OneHot", func(x node) node { return graph.OneHot(places(x), 4) }},
	{"Scatter", func(x node) node {
		table := weights(x, 3, 4, 2)
		return graph.Gradients(graph.Sum(graph.Square(graph.Gather(table, places(x), 1))), table)[0]
	}},
	{"Take", func(x node) node { return graph.TakeAlong(x, places(x), 1) }},
	{"Put", func(x node) node { return graph.ScatterAdd(x, places(x), x, 2) }},
	{"CumSum", along(graph.CumSum, 0)},
	{"CumSum from the end", backward(along(graph.CumSum, 1))},
	{"ArgSort with ties", func(x node) node { return graph.ArgSort(graph.Floor(x), 0) }},
	{"ArgSort descending", func(x node) node { _, indices := graph.TopK(graph.Floor(x), 2, 3); return indices }},

	{"Exp", graph.Exp}, {"Log", graph.Log}, {"Sqrt", graph.Sqrt}, {"ReLU", graph.ReLU}, {"Tanh", graph.Tanh},
	{"Sin", graph.Sin}, {"Cos", graph.Cos}, {"Erf", graph.Erf}, {"Floor", graph.Floor}, {"Ceil", graph.Ceil},
	{"Sigmoid", func(x node) node { return graph.Log(graph.Sigmoid(graph.Scale(x, 10))) }},
	{"Softplus", func(x node) node { return graph.Log(graph.Softplus(graph.Scale(x, 10))) }},
	{"Log1p", graph.Log1p}, {"Expm1", graph.Expm1},
	{"Log1p near 0", func(x node) node { return graph.Div(graph.Log1p(graph.Scale(x, 0x1p-20)), graph.Scale(x, 0x1p-20)) }},
	{"Expm1 near 0", func(x node) node { return graph.Div(graph.Expm1(graph.Scale(x, 0x1p-20)), graph.Scale(x, 0x1p-20)) }},
	{"Add", withWeights(graph.Add)}, {"Sub", withWeights(graph.Sub)}, {"Mul", withWeights(graph.Mul)}, {"Div", withWeights(graph.Div)},
	{"Maximum", withWeights(graph.Maximum)}, {"Minimum", withWeights(graph.Minimum)}, {"Greater", withWeights(graph.Greater)},
	{"Equal", func(x node) node { return graph.Equal(places(x), graph.Scalar(x, 2)) }},
	{"Gate", graph.Lower},
	{"Pow", func(x node) node { return graph.Pow(aboveZero(x), x) }},

	{"Mean", withAxes(graph.Mean, 0)}, {"Variance", withAxes(graph.Variance, 0, 1)}, {"Norm", withAxes(graph.Std, 2)},
	{"MeanSquare", func(x node) node { return op.MeanSquare(x, []int{0}) }},
	{"Softmax", along(graph.Softmax, 0)}, {"LogSoftmax", along(graph.LogSoftmax, 1)}, {"LogSumExp", withAxes(graph.LogSumExp, 1, 2)},
	{"Softmax of −Inf", func(x node) node { return graph.Softmax(graph.Where(x, x, graph.Scalar(x, math.Inf(-1))), 1) }},
	{"GELU", graph.GELU}, {"SiLU", graph.SiLU},
	{"Conv", convolving(graph.Conv, graph.ConvOptions{Stride: []int{1, 2}, Padding: []int{2, 1}, Dilation: []int{2, 1}, Groups: 2})},
	{"ConvTranspose", convolving(graph.ConvTranspose, graph.ConvOptions{Stride: []int{2, 3}, Padding: []int{0, 1}, Extra: []int{1, 2}})},
	{"ConvTranspose with much extra", convolving(graph.ConvTranspose, graph.ConvOptions{Extra: []int{2}})},
	{"ConvFilterGradient", func(x node) node {
		filters := weights(x, 3, 2, 2, 2)
		return graph.Gradients(graph.Mean(graph.Square(graph.Conv2D(asImages(x), filters, graph.Window{}))), filters)[0]
	}},
	{"Attention", func(x node) node { return graph.Attention(x, x, x, graph.AttentionOptions{Causal: true, Mask: x}) }},
	{"Attention along the batch", func(x node) node {
		sequences := graph.Transpose(x, 1, 0, 2)
		return graph.Attention(sequences, sequences, sequences, graph.AttentionOptions{Causal: true})
	}},
}

var ownOperation = graph.Operation{Name: "Opaque", Forward: func(out *tensor.Dense, in []*tensor.Dense) error {
	dense.Copy(out, in[0])
	return nil
}}

// lacking are refused, unless they see only parameters.
var lacking = []onnxRow{
	{"LogDet", graph.LogDet},
	{"Cholesky", func(x node) node {
		return graph.Cholesky(graph.Add(graph.MatMul(x, graph.Transpose(x)), graph.Identity(x)))
	}},
	{"Solve", graph.Inverse},
	{"SolveLower", func(x node) node { return graph.SolveLower(x, x) }},
	{"SolveUpper", func(x node) node { return graph.SolveUpper(x, x) }},
	{"Eigen", func(x node) node { values, _ := graph.EigenSym(x); return values }},
	{"QR", func(x node) node { q, _ := graph.QR(x); return q }},
	{"Opaque", func(x node) node { return ownOperation.Apply(x) }},
}

func (r onnxRow) label() string { return strings.Fields(r.name)[0] }

func (r onnxRow) function() *graph.Function {
	return graph.NewFunction(graph.Options{}, func(_ *graph.Graph, in []node) []node { return []node{r.formula(in[0])} })
}

func exportRow(f *graph.Function, dtype tensor.Dtype) ([]byte, error) {
	var file bytes.Buffer
	err := f.WriteONNX(&file, graph.Signature{Inputs: []graph.Input{{Name: "x", Dtype: dtype, Shape: []int{graph.Batch, 4, 4}}}, Outputs: []string{"y"}})
	return file.Bytes(), err
}

// everyName lists the names of the values from 0 on, up to the first that has none.
func everyName[T interface {
	~uint8
	fmt.Stringer
}]() (names []string) {
	defer func() { _ = recover() }()
	for v := T(0); ; v++ {
		names = append(names, v.String())
	}
}

func TestEveryOperationOfTheIRHasAnONNXRow(t *testing.T) {
	covered := []string{
		"Input", "Constant", "Scalar", "Map", "Composite", // these have rows under other labels
		"Copy", "ExpAffine", "MulAdd", "Pack", // only the CPU's passes make these
	}
	for _, row := range slices.Concat(exportable, lacking) {
		labels := []string{}
		labelling := onnxRow{formula: func(x node) node {
			y := row.formula(x)
			for _, n := range op.Order(y) {
				labels = append(labels, op.LeafName(n), fmt.Sprint(n.Op()))
			}
			return y
		}}
		if err := labelling.function().Compile(dense.New(tensor.Float32, 5, 4, 4)); err != nil || !slices.Contains(labels, row.label()) {
			t.Errorf("%s: the formula holds no %s: %v", row.name, row.label(), err)
		}
		covered = append(covered, row.label())
	}
	for _, name := range slices.Concat(everyName[ir.Code](), everyName[vec.Func]()) {
		if !slices.Contains(covered, name) {
			t.Errorf("%s has no row; add it to exportable or to lacking", name)
		}
	}
}

// onnxTolerance allows for ONNX Runtime's Erf, which is only of float32.
func onnxTolerance(dtype tensor.Dtype, operations []string) float64 {
	if dtype == tensor.Float32 {
		return 1e-4
	}
	return choose(slices.Contains(operations, "Erf"), 1e-6, 1e-12)
}

func TestONNXRuntimeReproducesEveryOperation(t *testing.T) {
	runtime, rows := onnxtest.Start(t), slices.Clone(exportable)
	for _, row := range lacking {
		rows = append(rows, onnxRow{row.name + " of a parameter", func(x node) node {
			return graph.Mul(x, graph.Sum(row.formula(weights(x, 2, 4, 4))))
		}})
	}
	worst := map[float64]float64{}
	for _, row := range rows {
		for _, dtype := range dtypes {
			f := row.function()
			file, err := exportRow(f, dtype)
			if err != nil {
				t.Errorf("%s in %v: %v", row.name, dtype, err)
				continue
			}
			for _, batch := range []int{1, 6, 300} {
				x := dense.Generate(dtype, rand.New(rand.NewPCG(3, 4)).NormFloat64, batch, 4, 4)
				want, err := f.Run(x)
				if err != nil {
					t.Fatal(row.name, err)
				}
				got, err := runtime.Run(file, x)
				if err != nil {
					t.Errorf("%s in %v, for %d rows: %v", row.name, dtype, batch, err)
					break
				}
				difference, tolerance := onnxtest.Difference(got.Tensors[0], want[0]), onnxTolerance(dtype, got.Operations)
				if difference > tolerance {
					t.Errorf("%s in %v, for %d rows: the difference is %g", row.name, dtype, batch, difference)
				}
				worst[tolerance] = max(worst[tolerance], difference)
			}
		}
	}
	t.Log(len(rows), "rows; the largest difference under each tolerance:", worst)
}

func TestWhatONNXLacksIsRefusedByNameAndLine(t *testing.T) {
	for _, row := range lacking {
		file, err := exportRow(row.function(), tensor.Float32)
		if err == nil || len(file) > 0 || !strings.HasPrefix(err.Error(), "onnx_operations_test.go:") || !strings.Contains(err.Error(), "ONNX has no "+row.name+";") {
			t.Errorf("%s: wrote %d bytes, and the error is %v", row.name, len(file), err)
		}
	}
}

// Random graphs have fixed shapes. They reach the operations' settings, and what ONNX Runtime's optimiser makes of their patterns.
func TestONNXRuntimeReproducesRandomGraphs(t *testing.T) {
	runtime, worst, exported := onnxtest.Start(t), 0.0, uint64(0)
	for seed := *firstSeed; seed < *firstSeed+*graphCount; seed++ {
		d := newDraft(seed)
		f, signature := graph.NewFunction(graph.Options{}, d.formula), graph.Signature{}
		for i, x := range d.inputs() {
			signature.Inputs = append(signature.Inputs, graph.Input{Name: fmt.Sprint("x", i), Dtype: x.Dtype(), Shape: x.Shape()})
		}
		for k := range d.results() {
			signature.Outputs = append(signature.Outputs, fmt.Sprint("y", k))
		}
		var file bytes.Buffer
		err := f.WriteONNX(&file, signature)
		if err != nil && strings.Contains(err.Error(), "ONNX has no") {
			continue
		}
		want, runErr := f.Run(d.inputs()...)
		got, onnxErr := runtime.Run(file.Bytes(), d.inputs()...)
		if err != nil || runErr != nil || onnxErr != nil {
			t.Errorf("-seed %d -graphs 1: %v, %v, %v", seed, err, runErr, onnxErr)
			continue
		}
		exported++
		for k := range want {
			scale := 1 / d.magnitude(dense.Float64s(want[k]))
			expected := dense.Clone(dense.As(tensor.Float64, want[k]))
			dense.Scale(expected, expected, scale)
			dense.Scale(got.Tensors[k], got.Tensors[k], scale)
			difference := onnxtest.Difference(got.Tensors[k], expected)
			if difference > 1e-4 {
				t.Errorf("-seed %d -graphs 1: result %d differs by %g", seed, k, difference)
			}
			worst = max(worst, difference)
		}
	}
	if exported < *graphCount/2 {
		t.Errorf("only %d of %d graphs were exported", exported, *graphCount)
	}
	t.Log(exported, "graphs; the largest difference is", worst)
}
