package graph

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/op"
	"github.com/reef/reef/internal/stock"
)

// An adoption maps the nodes of a graph to equal ones that are made of reef's primitives alone.
type adoption struct {
	equal map[*Node]*Node
	// bypassed holds stock nodes that some formula was rewritten around, such as p in log p for a softmax p.
	bypassed map[*Node]bool
}

// adopt returns equals of nodes, all of one graph, that depend on no stock operation.
func adopt(nodes []*Node) []*Node {
	a := op.Attached[adoption](nodes[0].Graph())
	if a.equal == nil {
		a.equal, a.bypassed = map[*Node]*Node{}, map[*Node]bool{}
	}
	unseen := func(n *Node) []*Node {
		if a.equal[n] != nil {
			return nil
		}
		return op.Operands(n)
	}
	for _, n := range op.OrderBy(unseen, nodes...) {
		if a.equal[n] == nil {
			a.equal[n] = a.adopt(n)
		}
	}
	return a.equals(nodes)
}

func (a *adoption) equals(nodes []*Node) (equal []*Node) {
	for _, n := range nodes {
		equal = append(equal, a.equal[n])
	}
	return equal
}

// checkNotBypassed returns a failed node if a gradient for one of wrt would miss a path.
func checkNotBypassed(wrt []*Node) []*Node {
	for _, n := range wrt {
		if op.Attached[adoption](n.Graph()).bypassed[n] {
			return []*Node{op.Fail(n, fmt.Errorf("cannot differentiate by gorgonia's %v, which reef rewrites for accuracy; build it with graph's operations", n.Op()))}
		}
	}
	return nil
}

func (a *adoption) adopt(n *Node) *Node {
	operands := op.Operands(n)
	in := a.equals(operands)
	switch failed := op.FirstFailed(in...); {
	case failed != nil:
		return failed
	case !dense.IsFloat(n.Dtype()):
		return op.Fail(n, fmt.Errorf("the node %s holds %v; reef computes in floats, so use graph's comparisons and graph.Gather", n.Name(), n.Dtype()))
	case n.Op() == nil && strings.HasPrefix(n.Name(), "%!"):
		return op.Fail(n, errors.New("an input has no name, and gorgonia merges such inputs; use a graph.Param or graph.Constant"))
	case n.Op() == nil, op.IsPrimitive(n) && slices.Equal(in, operands):
		return n
	case op.IsPrimitive(n):
		return op.Again(n, in)
	}
	result := a.translate(n, in)
	if op.Failure(result) == nil && dense.Size(result.Shape()) != dense.Size(n.Shape()) {
		return op.Fail(n, fmt.Errorf("gorgonia gives its %v the shape %v, but the right one is %v; use graph's operation, such as graph.Slice and graph.Every", n.Op(), n.Shape(), result.Shape()))
	}
	return op.Reshape(result, n.Shape())
}

// translate builds a stock node from the operations of this package, given the equals of its operands.
func (a *adoption) translate(n *Node, in []*Node) *Node {
	if rewritten := a.rewrite(n); rewritten != nil {
		return rewritten
	}
	s, shape := stock.Of(n), n.Shape()
	if f := stockUnary[s.Name]; f != nil {
		return f(in[0])
	}
	if f := stockBinary[s.Name]; f != nil {
		for i := range in {
			if dense.Size(in[i].Shape()) == 1 {
				in[i] = Reshape(in[i])
			} else {
				in[i] = Reshape(in[i], shape...) // gorgonia takes (n) and (n, 1) for equal
			}
		}
		return f(in[0], in[1])
	}
	switch s.Name {
	case "constant":
		return stockConstant(n)
	case "randomOp":
		return op.Fail(n, errors.New("gorgonia's random nodes cannot be seeded, and equal ones merge; use graph.Normal or graph.Uniform"))
	case "dropoutOp":
		return op.Fail(n, errors.New("gorgonia's Dropout cannot be seeded and has a wrong gradient; use graph.Dropout"))
	case "avgPoolOp":
		return op.Fail(n, errors.New("gorgonia's AveragePool2D has a wrong gradient; use graph.MeanPool2D"))
	case "BatchNormOp":
		if !Training(n.Graph()) {
			return op.Fail(n, errors.New("gorgonia's BatchNorm keeps its running statistics in one trace, so it cannot evaluate; use layers.BatchNorm"))
		}
	case "reshapeOp", "Iop":
		return in[0]
	case "sizeOp":
		return Scalar(in[0], float64(productOfLengths(n)))
	case "sumOp":
		return Sum(in[0], s.Ints("along")...)
	case "maxOp":
		return Max(in[0], s.Ints("along")...)
	case "softmaxOp":
		return map[bool]func(*Node, int) *Node{false: Softmax, true: LogSoftmax}[s.Bool("isLog")](in[0], s.Int("axis"))
	case "transposeOp":
		return Transpose(in[0], s.Ints("pattern")...)
	case "concatOp":
		return Concat(s.Int("axis"), in...)
	case "repeatOp":
		inner := dense.Size(shape[s.Int("along")+1:])
		return Broadcast(Reshape(in[0], -1, 1, inner), dense.Size(in[0].Shape())/inner, dense.Size(shape)/dense.Size(in[0].Shape()), inner)
	case "sliceOp":
		return stockSlice(in[0], s)
	case "linAlgBinOp":
		return stockProduct(in[0], in[1], s)
	}
	return stock.Foreign(n, in, Training(n.Graph()))
}

var stockUnary = map[string]func(x *Node) *Node{
	"abs": Abs, "sign": Sign, "ceil": Ceil, "floor": Floor, "sin": Sin, "cos": Cos, "exp": Exp, "ln": Log, "neg": Neg,
	"square": Square, "sqrt": Sqrt, "inv": Reciprocal, "tanh": Tanh, "sigmoid": Sigmoid, "log1p": Log1p, "expm1": Expm1, "softplus": Softplus,
	"log2":    func(x *Node) *Node { return Scale(Log(x), math.Log2E) },
	"invSqrt": func(x *Node) *Node { return Reciprocal(Sqrt(x)) },
	"cube":    func(x *Node) *Node { return Mul(x, Square(x)) },
}

var stockBinary = map[string]func(a, b *Node) *Node{
	"+": Add, "-": Sub, "⊙": Mul, "÷": Div, "^": Pow, "maxBetween": Maximum, "minBetween": Minimum,
	"<": Less, ">": Greater, "<=": LessEqual, ">=": GreaterEqual, "==": Equal,
	"!=": func(a, b *Node) *Node { return Not(Equal(a, b)) },
}

// rewrite recognises what gorgonia composes of several nodes, and formulas that underflow. Otherwise it returns nil.
func (a *adoption) rewrite(n *Node) *Node {
	// within returns the equal of the operand that a chain of first operands ends in, and marks the nodes passed.
	within := func(names ...string) *Node {
		chain := stock.Chain(n, names...)
		if chain == nil {
			return nil
		}
		for _, passed := range chain[1:len(names)] {
			a.bypassed[passed] = true
		}
		return a.equal[chain[len(names)]]
	}
	for inner, f := range map[string]func(*Node) *Node{"sigmoid": LogSigmoid, "softplus": LogSoftplus} {
		if x := within("ln", inner); x != nil {
			return f(x)
		}
	}
	if x := within("log1p", "exp"); x != nil {
		return Softplus(x)
	}
	if chain := stock.Chain(n, "ln", "softmaxOp"); chain != nil && !stock.Of(chain[1]).Bool("isLog") {
		return LogSoftmax(within("ln", "softmaxOp"), stock.Of(chain[1]).Int("axis"))
	}
	if chain := stock.Chain(n, "sqrt", "sumOp", "square"); chain != nil { // Norm
		sum := a.equal[chain[1]]
		zero := Equal(sum, Scalar(sum, 0)) // keeps the gradient at 0 finite
		return refined(Sub(Sqrt(Add(sum, zero)), zero), Norm(a.equal[chain[3]], stock.Of(chain[1]).Ints("along")...))
	}
	if chain := stock.Chain(n, "÷", "sumOp"); chain != nil && isCountOf(op.Operands(n)[1], chain[1]) {
		plain := Div(a.equal[chain[1]], Scalar(n, float64(productOfLengths(op.Operands(n)[1]))))
		return refined(plain, Mean(a.equal[chain[2]], stock.Of(chain[1]).Ints("along")...))
	}
	if chain := stock.Chain(n, "ln", "+", "sumOp", "exp", "-"); chain != nil && stock.Of(op.Operands(chain[1])[1]).Name == "maxOp" {
		return op.Fail(n, errors.New("gorgonia's LogSumExp gives a wrong value; use graph.LogSumExp"))
	}
	if x := stock.Rectified(n); x != nil {
		return ReLU(a.equal[x])
	}
	return nil
}

// refined has the value of accurate. Where plain differs from that only by rounding, the gradient
// flows through plain, so that a caller can still differentiate by the nodes that it is made of.
func refined(plain, accurate *Node) *Node {
	accurate = ReshapeLike(accurate, plain)
	return op.Composite{Name: "Refined"}.Apply(func() *Node {
		gap := StopGradient(Sub(accurate, plain))
		rounding := op.Affine(Abs(plain), op.ByType(plain, 0x1p-13, 0x1p-42), op.ByType(plain, 0x1p-149, 0x1p-1074))
		return Where(Less(Abs(gap), rounding), Add(plain, gap), accurate)
	}, plain, accurate)
}

// isCountOf reports whether n is the divisor of gorgonia's Mean: lengths whose product is the number of terms in a sum.
func isCountOf(n, sum *Node) bool {
	return productOfLengths(n)*dense.Size(sum.Shape()) == dense.Size(op.Operands(sum)[0].Shape())
}

// productOfLengths is the value of n if gorgonia has multiplied it from lengths of axes, and otherwise 0.
func productOfLengths(n *Node) int {
	s, in := stock.Of(n), op.Operands(n)
	switch s.Name {
	case "sizeOp":
		return append(in[0].Shape(), 1)[s.Int("axis")]
	case "⊙":
		if stock.Of(in[1]).Name == "sizeOp" {
			return productOfLengths(in[0]) * productOfLengths(in[1])
		}
	}
	return 0
}

// maxStockConstant is the size up to which gorgonia prints all of a constant. It merges those that print alike.
const maxStockConstant = 10

func stockConstant(n *Node) *Node {
	t, err := op.Tensor(n.Value())
	if err == nil && dense.Size(t.Shape()) > maxStockConstant {
		err = fmt.Errorf("gorgonia merges constants of over %d items that begin and end alike; use graph.Constant", maxStockConstant)
	}
	if err != nil {
		return op.Fail(n, err)
	}
	return Constant(n.Graph(), t)
}

func stockSlice(x *Node, s stock.Op) *Node {
	bounds, axis := s.Slice(), s.Int("along")
	if bounds == nil {
		return x
	}
	if _, failed := axisOf(x, axis); failed != nil {
		return failed
	}
	return Every(Slice(x, axis, bounds.Start(), min(bounds.End(), x.Shape()[axis])), axis, max(1, bounds.Step()))
}

func stockProduct(a, b *Node, s stock.Op) *Node {
	if s.Bool("transA") && a.Dims() > 1 {
		a = Transpose(a)
	}
	if s.Bool("transB") && b.Dims() > 1 {
		b = Transpose(b)
	}
	switch s.Product() {
	case stock.MatrixVector:
		b = Reshape(b, -1, 1)
	case stock.Inner:
		a, b = Reshape(a, 1, -1), Reshape(b, -1, 1)
	case stock.Outer:
		a, b = Reshape(a, -1, 1), Reshape(b, 1, -1)
	}
	return MatMul(a, b)
}
