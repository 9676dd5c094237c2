package graph

import (
	"errors"
	"fmt"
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

// A Function is a formula that is traced and compiled once for each set of
// input shapes and types. It serves one goroutine at a time.
type Function struct {
	formula  Formula
	engine   Engine
	programs []*exec.Program
}

// NewFunction prepares formula to run on engine.
func NewFunction(engine Engine, formula Formula) *Function {
	return &Function{formula: formula, engine: engine}
}

// Run evaluates the formula with the parameters' current values. The outputs
// belong to the function: read them before the next Run, and do not change them.
func (f *Function) Run(inputs ...*tensor.Dense) ([]*tensor.Dense, error) {
	p, err := f.program(inputs)
	if err != nil {
		return nil, err
	}
	for i, t := range inputs {
		plain, err := dense.Plain(t)
		if err != nil {
			return nil, fmt.Errorf("graph: input %d: %w", i, err)
		}
		dense.Copy(p.Inputs[i], plain)
	}
	if err := p.Run(); err != nil {
		return nil, err
	}
	return p.Outputs, nil
}

// Compile does ahead of time what the first Run on inputs of these shapes would, and reports the formula's mistakes.
func (f *Function) Compile(inputs ...*tensor.Dense) error {
	_, err := f.program(inputs)
	return err
}

func (f *Function) program(inputs []*tensor.Dense) (*exec.Program, error) {
	alike := func(a, b *tensor.Dense) bool {
		return b != nil && a.Dtype() == b.Dtype() && dense.SameShape(a.Shape(), b.Shape())
	}
	for _, p := range f.programs {
		if slices.EqualFunc(p.Inputs, inputs, alike) {
			return p, nil
		}
	}
	g, in := gorgonia.NewGraph(), make([]*Node, len(inputs))
	for i, t := range inputs {
		if _, err := dense.Plain(t); err != nil {
			return nil, fmt.Errorf("graph: input %d: %w", i, err)
		}
		in[i] = op.Input(g, fmt.Sprint("input", i), t.Dtype(), t.Shape(), nil)
	}
	out, err := trace(f.formula, g, in)
	if err != nil {
		return nil, err
	}
	p, err := f.engine.compile(in, out)
	if err != nil {
		return nil, err
	}
	f.programs = append(f.programs, p)
	return p, nil
}

// trace runs formula and returns its first mistake. That outranks a panic, which it may have caused.
func trace(formula Formula, g *Graph, in []*Node) (out []*Node, err error) {
	func() {
		defer op.Recover(&err)
		out = formula(g, slices.Clone(in))
	}()
	if failed := op.FirstFailed(append(slices.Clone(g.AllNodes()), out...)...); failed != nil {
		return nil, op.Failure(failed)
	}
	switch {
	case err != nil:
		return nil, err
	case len(out) == 0:
		return nil, errors.New("graph: the formula returns no node")
	case slices.ContainsFunc(out, func(n *Node) bool { return n.Graph() != g }):
		return nil, errors.New("graph: the formula returns a node of another graph; a node cannot outlive its trace")
	}
	return out, nil
}

func (e Engine) compile(in, out []*Node) (_ *exec.Program, err error) {
	defer op.Recover(&err)
	switch e {
	case Native, "":
		return exec.Compile(in, out)
	case Tape:
		return exec.CompileTape(in, out)
	}
	return nil, fmt.Errorf("graph: unknown engine %q; use %q or %q", e, Native, Tape)
}

// Unary is a Function of one input and one output, as a plain Go function.
// Its result is valid until the next call.
func Unary(engine Engine, formula func(x *Node) *Node) func(x *tensor.Dense) (*tensor.Dense, error) {
	f := NewFunction(engine, func(_ *Graph, in []*Node) []*Node { return []*Node{formula(in[0])} })
	return func(x *tensor.Dense) (*tensor.Dense, error) {
		out, err := f.Run(x)
		if err != nil {
			return nil, err
		}
		return out[0], nil
	}
}
