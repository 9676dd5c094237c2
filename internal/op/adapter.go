package op

import (
	"cmp"
	"fmt"
	"hash"
	"slices"

	"github.com/chewxy/hm"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/site"
)

// An adapter wraps a primitive as a gorgonia.Op. Each node has its own.
type adapter struct {
	primitive
	operands []*Node
	dtype    tensor.Dtype
	shape    tensor.Shape
	serial   uint32 // keeps the node's hash apart from all others
	site     site.Site
	inner    bool  // see ir.Instruction
	failure  error // of a node that could not be built
}

var _ gorgonia.SDOp = (*adapter)(nil)

func insert(g *gorgonia.ExprGraph, p primitive, dtype tensor.Dtype, shape tensor.Shape, operands []*Node) *Node {
	a := &adapter{primitive: p, operands: slices.Clone(operands), dtype: dtype, shape: shape.Clone()}
	a.site = Attached[blame](g).site()
	return unique(g, dtype, shape, func(attempt int) []gorgonia.NodeConsOpt {
		a.serial = uint32(len(g.AllNodes()) + attempt)
		return []gorgonia.NodeConsOpt{gorgonia.WithOp(a), gorgonia.WithChildren(a.operands)}
	})
}

// adapterOf returns the adapter of n, or nil if n is an input or not an operation of this package.
func adapterOf(n *Node) *adapter {
	a, _ := n.Op().(*adapter)
	return a
}

// IsPrimitive reports whether n is an operation of this package.
func IsPrimitive(n *Node) bool { return adapterOf(n) != nil }

// Input returns a new input node, bound to value unless that is nil. Its name gets a suffix if gorgonia would otherwise
// merge it with a node that is already in the graph.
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

// unique adds a node whose hash is new to g. It calls describe with attempt 0, 1, … until the options give such a hash.
// This is needed because gorgonia merges nodes on a 32-bit hash alone, both while building and in the TapeMachine.
func unique(g *gorgonia.ExprGraph, dtype tensor.Dtype, shape tensor.Shape, describe func(attempt int) []gorgonia.NodeConsOpt) *Node {
	for attempt := 0; ; attempt++ {
		options := append([]gorgonia.NodeConsOpt{gorgonia.WithShape(shape...), gorgonia.WithType(typeOf(dtype, shape))}, describe(attempt)...)
		trial := new(Node) // outside any graph
		for _, option := range options {
			option(trial)
		}
		if !hasHash(g, trial.Hashcode()) {
			return addNode(g, trial)
		}
	}
}

func typeOf(dtype tensor.Dtype, shape tensor.Shape) hm.Type {
	if len(shape) == 0 {
		return dtype
	}
	return gorgonia.TensorType{Dims: len(shape), Of: dtype}
}

func (a *adapter) String() string { return a.Label() }
func (a *adapter) Arity() int     { return len(a.operands) }

func (a *adapter) Type() hm.Type {
	if len(a.operands) == 0 {
		return typeOf(a.dtype, a.shape)
	}
	var types []hm.Type
	for _, n := range a.operands {
		types = append(types, n.Type())
	}
	return hm.NewFnType(append(types, typeOf(a.dtype, a.shape))...)
}

func (a *adapter) InferShape(...gorgonia.DimSizer) (tensor.Shape, error) { return a.shape.Clone(), nil }

func (a *adapter) ReturnsPtr() bool      { return false }
func (a *adapter) CallsExtern() bool     { return false }
func (a *adapter) OverwritesInput() int  { return -1 }
func (a *adapter) WriteHash(h hash.Hash) { _, _ = fmt.Fprint(h, "reef", a.serial) }
func (a *adapter) Hashcode() uint32      { return a.serial }

func (a *adapter) rule(i int) Rule {
	if a.derivative == nil {
		return nil
	}
	return a.derivative(i)
}

func (a *adapter) DiffWRT(operands int) []bool {
	flows := make([]bool, operands)
	for i := range flows {
		flows[i] = a.rule(i) != nil
	}
	return flows
}

func (a *adapter) SymDiff(in gorgonia.Nodes, out, grad *Node) (gorgonia.Nodes, error) {
	return a.gradients(in, out, grad, func(*Node) bool { return true })
}

// SymDiff builds the gradients of the wanted operands of n, which must be a primitive, from grad, the gradient of n.
// The other operands get nil.
func SymDiff(n, grad *Node, wanted func(operand *Node) bool) ([]*Node, error) {
	return adapterOf(n).gradients(Operands(n), n, grad, wanted)
}

func (a *adapter) gradients(in []*Node, out, grad *Node, wanted func(*Node) bool) ([]*Node, error) {
	grads := make([]*Node, len(in))
	for i := range in {
		rule := a.rule(i)
		if rule != nil && wanted(in[i]) {
			grads[i] = rule(in, out, grad)
			if err := Failure(grads[i]); err != nil {
				return nil, err
			}
		}
	}
	return grads, nil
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

// Again applies the primitive of n to other operands of the same shapes and types, and keeps its site.
func Again(n *Node, operands []*Node) *Node { return adapterOf(n).in(operands[0].Graph(), operands) }

func (a *adapter) in(g *gorgonia.ExprGraph, operands []*Node) *Node {
	again := insert(g, a.primitive, a.dtype, a.shape, operands)
	adapterOf(again).site, adapterOf(again).inner = a.site, a.inner
	return again
}

// SiteOf returns where n was built. It is empty for nodes that reef did not build.
func SiteOf(n *Node) site.Site {
	a := adapterOf(n)
	if a != nil {
		return a.site
	}
	return site.Site{}
}

// blame is attached to a graph. It records the node whose gradient is being built, so that the new nodes report that
// node's site.
type blame struct{ forward *Node }

func (b *blame) site() site.Site {
	if b.forward == nil {
		return site.Here()
	}
	s := SiteOf(b.forward)
	s.Gradient = true
	return s
}

// Blame calls build, and gives the nodes that it makes the site of forward, marked as a gradient.
func Blame(forward *Node, build func()) {
	b := Attached[blame](forward.Graph())
	defer func(before *Node) { b.forward = before }(b.forward)
	b.forward = cmp.Or(b.forward, forward)
	build()
}
