// Package cpu runs programs on the CPU. It binds each step of a plan to a kernel and to fixed memory, so that running
// the bound program allocates nothing.
//
// To bind an operation is to choose its kernel and work out its addresses once, before any run. Package passes makes
// the plan, and explains its terms: step, loop, group, row, block, tile and arena.
package cpu

import (
	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/ir"
	"github.com/reef/reef/internal/passes"
	"github.com/reef/reef/internal/site"
	"github.com/reef/reef/internal/vec"
)

// A Kernel runs one bound operation.
type Kernel func() error

// A Binder is an operation that brings its own kernel. Two Binders that print alike with %#v must compute the same
// function, because the compiler merges them.
type Binder interface {
	// Bind returns the kernel that computes out from in. The tensors keep their addresses, and out overlaps no operand.
	Bind(out *tensor.Dense, in []*tensor.Dense) Kernel
}

// Batched is a Binder of two operands that can also compute a few indices of the first axis at a time. That lets it
// share a group with other steps, as a matrix product does.
type Batched interface {
	Binder
	Single() BatchKernel[float32]
	Double() BatchKernel[float64]
}

// A BatchKernel computes a part of the batch: dst and x hold the same range of their first axes, and y is whole.
// Several goroutines may run it at once.
type BatchKernel[T vec.Float] func(dst, x, y []T)

// A Source is a program, with the tables that its indices refer to.
type Source struct {
	ir.Program
	Tensors []*tensor.Dense
	Binders []Binder
}

// Options say how a program is compiled.
type Options struct {
	// Literal turns optimisation off, and runs the instructions one after the other.
	Literal bool
	// CheckFinite implies Literal, and fails at the first operation that makes NaN or an infinity.
	CheckFinite bool
	// Profile times each loop.
	Profile bool
}

// A Program computes its outputs from the tensors of its source.
type Program struct {
	Plan    *passes.Plan
	source  *Source
	options Options
	groups  []*group
	outputs []*tensor.Dense
}

// Compile plans and binds a program.
func Compile(source *Source, o Options) *Program {
	planner := passes.Optimize
	if o.Literal || o.CheckFinite {
		planner = passes.Literal
	}
	p := &Program{Plan: planner(&source.Program), source: &Source{Tensors: source.Tensors, Binders: source.Binders}, options: o}
	p.Move()
	return p
}

// Move binds the program to new memory, so that later runs do not overwrite the outputs of the last run.
func (p *Program) Move() {
	m, before := newMemory(p.source, p.Plan), p.groups
	p.groups, p.outputs = nil, nil
	for i, plan := range p.Plan.Groups {
		g := m.bindGroup(plan, p.options)
		if before != nil {
			g.clock = before[i].clock
		}
		p.groups = append(p.groups, g)
	}
	for _, output := range p.Plan.Outputs {
		p.outputs = append(p.outputs, m.tensor(output))
	}
}

// Run returns the outputs. They keep their addresses from run to run, and may share memory.
func (p *Program) Run() (outputs []*tensor.Dense, err error) {
	defer site.Recover(&err)
	for _, g := range p.groups {
		if err := g.run(); err != nil {
			return nil, g.Loops[0].Steps[0].Site.Wrap(err)
		}
	}
	return p.outputs, nil
}

// TypeOf returns the IR type of a float dtype.
func TypeOf(dtype tensor.Dtype) ir.Type { return ir.Type(dtype.Size()) }

// byType chooses between the two instances of a generic function.
func byType[F any](t ir.Type, single, double F) F {
	if t == ir.Float32 {
		return single
	}
	return double
}
