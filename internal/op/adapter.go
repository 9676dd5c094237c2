package op

import (
	"fmt"
	"hash"
	"slices"

	"github.com/chewxy/hm"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/dense"
)

// An adapter is a Primitive as gorgonia wants it, for one node.
type adapter struct {
	Primitive
	dtype  tensor.Dtype
	shape  tensor.Shape
	types  []hm.Type // of the operands
	serial uint32    // keeps the node's hash apart from all others
	site   Site
}

var _ gorgonia.SDOp = (*adapter)(nil)

func insert(g *gorgonia.ExprGraph, p Primitive, dtype tensor.Dtype, shape tensor.Shape, operands []*Node) *Node {
	a := &adapter{Primitive: p, dtype: dtype, shape: shape, site: Here()}
	for _, n := range operands {
		a.types = append(a.types, n.Type())
	}
	return unique(g, dtype, shape, func(attempt int) []gorgonia.NodeConsOpt {
		a.serial = uint32(len(g.AllNodes()) + attempt)
		return []gorgonia.NodeConsOpt{gorgonia.WithOp(a), gorgonia.WithChildren(slices.Clone(operands))}
	})
}

// Input returns a new input node, bound to value unless that is nil. It gets a
// suffix if gorgonia would otherwise take it for a node that the graph has.
func Input(g *gorgonia.ExprGraph, name string, dtype tensor.Dtype, shape tensor.Shape, value *tensor.Dense) *Node {
	return unique(g, dtype, shape, func(attempt int) []gorgonia.NodeConsOpt {
		options := []gorgonia.NodeConsOpt{gorgonia.WithName(name)}
		if attempt > 0 {
			options[0] = gorgonia.WithName(fmt.Sprintf("%s#%d", name, len(g.AllNodes())+attempt))
		}
		if value != nil {
			options = append(options, gorgonia.WithValue(value))
		}
		return options
	})
}

// unique adds the first of the described nodes whose hash is new to g. gorgonia
// merges nodes on a 32-bit hash alone, while building and again in the TapeMachine.
func unique(g *gorgonia.ExprGraph, dtype tensor.Dtype, shape tensor.Shape, describe func(attempt int) []gorgonia.NodeConsOpt) *Node {
	for attempt := 0; ; attempt++ {
		options := append([]gorgonia.NodeConsOpt{gorgonia.WithShape(shape...), gorgonia.WithType(typeOf(dtype, shape))}, describe(attempt)...)
		trial := new(Node) // outside any graph
		for _, option := range options {
			option(trial)
		}
		if !slices.ContainsFunc(g.AllNodes(), func(n *Node) bool { return n.Hashcode() == trial.Hashcode() }) {
			return gorgonia.NewUniqueNode(append(options, gorgonia.In(g))...)
		}
	}
}

func typeOf(dtype tensor.Dtype, shape tensor.Shape) hm.Type {
	if len(shape) == 0 {
		return dtype
	}
	return gorgonia.TensorType{Dims: len(shape), Of: dtype}
}

func (a *adapter) Arity() int { return len(a.types) }

func (a *adapter) Type() hm.Type {
	if len(a.types) == 0 {
		return typeOf(a.dtype, a.shape)
	}
	return hm.NewFnType(append(slices.Clone(a.types), typeOf(a.dtype, a.shape))...)
}

func (a *adapter) InferShape(...gorgonia.DimSizer) (tensor.Shape, error) { return a.shape.Clone(), nil }

func (a *adapter) ReturnsPtr() bool      { return false }
func (a *adapter) CallsExtern() bool     { return false }
func (a *adapter) OverwritesInput() int  { return -1 }
func (a *adapter) WriteHash(h hash.Hash) { _, _ = fmt.Fprint(h, "reef", a.serial) }
func (a *adapter) Hashcode() uint32      { return a.serial }

func (a *adapter) DiffWRT(operands int) []bool {
	flows := make([]bool, operands)
	for i := range flows {
		flows[i] = a.Derivative(i) != nil
	}
	return flows
}

func (a *adapter) SymDiff(in gorgonia.Nodes, out, grad *Node) (gorgonia.Nodes, error) {
	grads := make(gorgonia.Nodes, len(in))
	for i := range in {
		if rule := a.Derivative(i); rule != nil {
			grads[i] = rule(in, out, grad)
			if err := Failure(grads[i]); err != nil {
				return nil, err
			}
		}
	}
	return grads, nil
}

// Do serves gorgonia's machines. They run in a goroutine of their own, so a panic must end here.
func (a *adapter) Do(values ...gorgonia.Value) (_ gorgonia.Value, err error) {
	defer Recover(&err)
	in := make([]*tensor.Dense, len(values))
	for i, v := range values {
		if in[i], err = Tensor(v); err != nil {
			return nil, err
		}
	}
	out := dense.New(a.dtype, a.shape...)
	if err := a.Bind(out, in)(); err != nil {
		return nil, a.site.Wrap(err)
	}
	return Value(out), nil
}

// Tensor returns a gorgonia value of floats as a plain tensor.
func Tensor(v gorgonia.Value) (*tensor.Dense, error) {
	switch v := v.(type) {
	case *tensor.Dense:
		return dense.Plain(v)
	case *gorgonia.F32:
		return dense.Wrap([]float32{float32(*v)}), nil
	case *gorgonia.F64:
		return dense.Wrap([]float64{float64(*v)}), nil
	}
	return nil, fmt.Errorf("a value of type %T; want float32 or float64", v)
}

// Value returns t as gorgonia's operations want it: scalars have a type of their own.
func Value(t *tensor.Dense) gorgonia.Value {
	switch {
	case t.Dims() > 0:
		return t
	case dense.Single(t):
		return gorgonia.NewF32(t.Float32s()[0])
	}
	return gorgonia.NewF64(t.Float64s()[0])
}

// Again applies the primitive of n to other operands of the same shapes, and keeps its site.
func Again(n *Node, operands []*Node) *Node {
	again := Apply(Of(n), operands...)
	if Failure(again) == nil {
		again.Op().(*adapter).site = SiteOf(n)
	}
	return again
}
