package stock

import (
	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/op"
)

// A Function is a function that gorgonia builds from several stock nodes, less accurately than a single operation would
// compute it.
type Function int

// The functions that Recognize finds.
const (
	LogSigmoid  Function = iota + 1 // ln(sigmoid x)
	LogSoftplus                     // ln(softplus x)
	LogSoftmax                      // ln(softmax x)
	Softplus                        // log1p(exp x)
	Norm                            // √Σx²
	Mean                            // Σx ÷ the number of terms
	ReLU                            // x ⊙ (x ≥ 0), as gorgonia.Rectify builds it
)

// A Formula is a Function of the node X.
type Formula struct {
	Function Function
	X        *op.Node
	Inner    *op.Node // the first operand of the outermost node, such as the sigmoid or the sum; nil for ReLU
	Axes     []int    // of the softmax or the sum
}

// Recognize returns the formula that ends in n, if there is one.
func Recognize(n *op.Node) (Formula, bool) {
	for _, match := range []func(*op.Node) (Formula, bool){logarithm, norm, mean, rectifier} {
		if f, ok := match(n); ok {
			return f, true
		}
	}
	return Formula{}, false
}

func logarithm(n *op.Node) (Formula, bool) {
	if c, ok := chain(n, "ln", "sigmoid"); ok {
		return Formula{LogSigmoid, c[2], c[1], nil}, true
	}
	if c, ok := chain(n, "ln", "softplus"); ok {
		return Formula{LogSoftplus, c[2], c[1], nil}, true
	}
	if c, ok := chain(n, "log1p", "exp"); ok {
		return Formula{Softplus, c[2], c[1], nil}, true
	}
	c, ok := chain(n, "ln", "softmaxOp")
	if !ok || Of(c[1]).Bool("isLog") {
		return Formula{}, false
	}
	return Formula{LogSoftmax, c[2], c[1], []int{Of(c[1]).Int("axis")}}, true
}

func norm(n *op.Node) (Formula, bool) {
	c, ok := chain(n, "sqrt", "sumOp", "square")
	if !ok {
		return Formula{}, false
	}
	return Formula{Norm, c[3], c[1], Of(c[1]).Ints("along")}, true
}

func mean(n *op.Node) (Formula, bool) {
	c, ok := chain(n, "÷", "sumOp")
	if !ok || !isCountOf(op.Operands(n)[1], c[1]) {
		return Formula{}, false
	}
	return Formula{Mean, c[2], c[1], Of(c[1]).Ints("along")}, true
}

// isCountOf reports whether n is the divisor of gorgonia's Mean: lengths whose product is the number of terms in a sum.
func isCountOf(n, sum *op.Node) bool {
	return ProductOfLengths(n)*dense.Size(sum.Shape()) == dense.Size(op.Operands(sum)[0].Shape())
}

// ProductOfLengths is the value of n if it is the length of an axis, or a product of such lengths, and otherwise 0.
func ProductOfLengths(n *op.Node) int {
	s, in := Of(n), op.Operands(n)
	switch {
	case s.Name == "sizeOp":
		return append(in[0].Shape(), 1)[s.Int("axis")]
	case s.Name == "⊙" && Of(in[1]).Name == "sizeOp":
		return ProductOfLengths(in[0]) * ProductOfLengths(in[1])
	}
	return 0
}

func rectifier(n *op.Node) (Formula, bool) {
	if Of(n).Name != "⊙" || Of(op.Operands(n)[1]).Name != ">=" {
		return Formula{}, false
	}
	x, compared := op.Operands(n)[0], op.Operands(op.Operands(n)[1])
	if compared[0] != x || !isZero(compared[1]) {
		return Formula{}, false
	}
	return Formula{Function: ReLU, X: x}, true
}

func isZero(n *op.Node) bool {
	if Of(n).Name != "constant" {
		return false
	}
	value, err := op.Tensor(n.Value())
	return err == nil && dense.SquaredNorm(value) == 0
}

// isLogSumExp reports whether n is ln(Σexp(x − max) + max), as gorgonia.LogSumExp builds it.
func isLogSumExp(n *op.Node) bool {
	c, ok := chain(n, "ln", "+", "sumOp", "exp", "-")
	return ok && Of(op.Operands(c[1])[1]).Name == "maxOp"
}

// chain follows first operands down from n. If their operations have the given
// names, it returns those nodes and then the last one's operand.
func chain(n *op.Node, names ...string) ([]*op.Node, bool) {
	nodes := []*op.Node{n}
	for i, name := range names {
		if Of(nodes[i]).Name != name {
			return nil, false
		}
		nodes = append(nodes, op.Operands(nodes[i])[0])
	}
	return nodes, true
}
