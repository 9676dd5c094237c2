package graph

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/exec"
	"github.com/reef/reef/internal/op"
)

// An Engine runs graphs. The zero value is Native.
type Engine string

const (
	// Native is reef's executor: it fuses, plans its memory once and then allocates nothing.
	Native Engine = "native"
	// Tape is gorgonia's TapeMachine, which is slower and serves as a cross-check.
	Tape Engine = "tape"
)

// A Formula builds the outputs of a computation from its inputs, in g.
type Formula func(g *Graph, in []*Node) []*Node

// Options say how a Function runs. The zero value evaluates on reef's executor.
type Options struct {
	Engine Engine
	// Training turns on dropout and the batch statistics of batch normalisation.
	Training bool
	// Starting has the layers that start from data do so.
	Starting bool
	// CheckFinite fails the run at the first operation that makes NaN or an infinity, and names its line. It is slow.
	CheckFinite bool
	// Profile times each operation; see Function.Profile.
	Profile bool
}

// A Function is a formula that is traced and compiled once for each set of input
// shapes and types. It serves one goroutine at a time; separate ones may run at once.
type Function struct {
	// Rand is the source of the formula's noise and dropout. It may change between runs.
	Rand *rand.Rand

	formula  Formula
	options  Options
	programs []*program
}

type program struct {
	*exec.Program
	*effects
	outputs []*Node
}

// NewFunction prepares formula to run.
func NewFunction(o Options, formula Formula) *Function {
	return &Function{formula: formula, options: o}
}

// Run evaluates the formula with the parameters' current values. The outputs
// belong to the function: read them before the next Run, and do not change them.
func (f *Function) Run(inputs ...*tensor.Dense) ([]*tensor.Dense, error) {
	p, err := f.program(inputs)
	if err != nil {
		return nil, err
	}
	for i, t := range inputs {
		plain, _ := dense.Plain(t) // one like it has compiled
		dense.Copy(p.Inputs[i], plain)
	}
	if err := p.before(p.Inputs, f.Rand); err != nil {
		return nil, err
	}
	if err := p.Run(); err != nil {
		return nil, err
	}
	return p.after(p.Outputs), nil
}

// Compile does ahead of time what the first Run on inputs of these shapes would, and reports the formula's mistakes.
func (f *Function) Compile(inputs ...*tensor.Dense) error {
	_, err := f.program(inputs)
	return err
}

func (f *Function) program(inputs []*tensor.Dense) (*program, error) {
	alike := func(a, b *tensor.Dense) bool {
		return b != nil && a.Dtype() == b.Dtype() && dense.SameShape(a.Shape(), b.Shape())
	}
	for _, p := range f.programs {
		if slices.EqualFunc(p.Inputs[:len(p.Inputs)-len(p.noise)], inputs, alike) {
			return p, nil
		}
	}
	g, in := gorgonia.NewGraph(), make([]*Node, len(inputs))
	p := &program{effects: op.Attached[effects](g)}
	p.training, p.starting = f.options.Training, f.options.Starting
	for i, t := range inputs {
		if _, err := dense.Plain(t); err != nil {
			return nil, fmt.Errorf("graph: input %d: %w", i, err)
		}
		in[i] = op.Input(g, fmt.Sprint("input", i), t.Dtype(), t.Shape(), nil)
	}
	var err error
	if p.outputs, err = trace(f.formula, g, in); err != nil {
		return nil, err
	}
	if p.Program, err = f.options.compile(append(in, p.noise...), p.outputs); err != nil {
		return nil, err
	}
	f.programs = append(f.programs, p)
	return p, nil
}

// trace runs formula, and returns its outputs and assignments in reef's primitives,
// or else its first mistake. That outranks a panic, which it may have caused.
func trace(formula Formula, g *Graph, in []*Node) (out []*Node, err error) {
	func() {
		defer op.Recover(&err)
		out = formula(g, slices.Clone(in))
		switch out = slices.Concat(out, op.Attached[effects](g).assignments); {
		case op.FirstFailed(out...) != nil:
		case len(out) == 0:
			err = errors.New("graph: the formula returns no node")
		case slices.ContainsFunc(out, func(n *Node) bool { return n.Graph() != g }):
			err = errors.New("graph: the formula returns a node of another graph; a node cannot outlive its trace")
		default:
			out = adopt(out)
			for i, n := range out {
				out[i] = ownMemory(n)
			}
		}
	}()
	if failed := op.FirstFailed(slices.Concat(g.AllNodes(), out)...); failed != nil {
		return nil, op.Failure(failed)
	}
	return out, err
}

// ownMemory copies an output that is an input or a parameter, or a view of one, since the next Run or an assignment changes those.
func ownMemory(n *Node) *Node {
	source := n
	for op.IsView(op.Of(source)) {
		source = op.Operands(source)[0]
	}
	if source.Op() == nil {
		return Scale(n, 1)
	}
	return n
}

func (o Options) compile(in, out []*Node) (_ *exec.Program, err error) {
	defer op.Recover(&err)
	switch {
	case o.Engine == Native || o.Engine == "":
		return exec.Compile(in, out, exec.Options{CheckFinite: o.CheckFinite, Profile: o.Profile})
	case o.Engine != Tape:
		return nil, fmt.Errorf("graph: unknown engine %q; use %q or %q", o.Engine, Native, Tape)
	case o.CheckFinite || o.Profile:
		return nil, fmt.Errorf("graph: checking for NaN and profiling need the engine %q", Native)
	}
	return exec.CompileTape(in, out)
}

// MapRows evaluates a formula that treats each row of x alone, a block of rows at a time,
// and returns the results in a new tensor. rng may be nil if the formula draws no noise.
func MapRows(o Options, rng *rand.Rand, x *tensor.Dense, formula func(rows *Node) *Node) (all *tensor.Dense, err error) {
	const blockRows = 512
	if x, err = dense.Plain(x); err != nil || x.Dims() == 0 {
		return nil, fmt.Errorf("graph: MapRows needs rows: %w", cmp.Or(err, errors.New("the tensor is a scalar")))
	}
	f := NewFunction(o, func(_ *Graph, in []*Node) []*Node {
		y := formula(in[0])
		if shape := op.ShapeOf(y); len(shape) == 0 || shape[0] != in[0].Shape()[0] {
			y = op.Fail(y, fmt.Errorf("the formula turns %v into %v; want one result for each row", in[0].Shape(), shape))
		}
		return []*Node{y}
	})
	f.Rand = rng
	for from, n := 0, dense.Rows(x); from < n; from += blockRows {
		out, err := f.Run(dense.Strip(x, from, min(from+blockRows, n)))
		if err != nil {
			return nil, err
		}
		if all == nil {
			all = dense.New(out[0].Dtype(), append([]int{n}, out[0].Shape()[1:]...)...)
		}
		dense.Copy(dense.Strip(all, from, n), out[0])
	}
	return all, nil
}
