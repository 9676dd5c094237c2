package cpu

import (
	"sync/atomic"
	"time"
	"unsafe"

	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/ir"
	"github.com/reef/reef/internal/parallel"
	"github.com/reef/reef/internal/passes"
	"github.com/reef/reef/internal/vec"
)

// A rowKernel computes the rows from ≤ row < to of a step.
type rowKernel func(f frame, from, to int)

// A group is a passes.Group bound to its kernels.
type group struct {
	*passes.Group
	alone Kernel // the kernel of a step that takes whole tensors; if it is set, the loops are unused
	check Kernel // see Options.CheckFinite

	loops    []loop
	tasks    int
	sums     []accumulator
	products bool

	clock *clock // nil unless it is profiled
}

type loop struct {
	steps     []boundStep
	per, tile int // the loop's rows per row of the group, and per tile
	ahead     lookahead
}

type boundStep struct {
	run rowKernel
	per int // the step's rows per row of the loop
}

func (m *memory) bindGroup(plan *passes.Group, o Options) *group {
	g := &group{Group: plan, loops: make([]loop, len(plan.Loops)), tasks: parallel.Parts(plan.Rows, plan.Block)}
	if o.Profile {
		g.clock = &clock{busy: make([]atomic.Int64, len(plan.Loops))}
	}
	first := plan.Loops[0].Steps[0]
	if o.CheckFinite && !first.Inner {
		g.check = m.watch(first.Instruction)
	}
	if first.Kind == passes.Alone {
		g.alone = m.bindAlone(first.Instruction)
		return g
	}
	for i, l := range plan.Loops {
		bound := &g.loops[i]
		bound.per, bound.tile, bound.ahead = l.Rows/plan.Rows, l.Tile, m.lookahead(l)
		for _, s := range l.Steps {
			bound.steps = append(bound.steps, boundStep{byType(s.Type, bindRows[float32], bindRows[float64])(m, g, s), s.Rows / l.Rows})
			g.products = g.products || s.Kind == passes.Product
		}
	}
	return g
}

func bindRows[T vec.Float](m *memory, g *group, s *passes.Step) rowKernel {
	switch s.Code {
	case ir.Copy:
		return bindCopy[T](m, s)
	case ir.Cast:
		return byType(s.Operands[0].Of.Type, bindCast[T, float32], bindCast[T, float64])(m, s)
	case ir.Place:
		return bindPlace[T](m, s)
	case ir.Sum, ir.Max:
		return bindReduction[T](m, g, s)
	case ir.MatMul:
		return bindProduct[T](m, g, s)
	case ir.Opaque:
		return byType(s.Type, bindBatched(Batched.Single), bindBatched(Batched.Double))(m, s)
	}
	return bindElementwise[T](m, s)
}

func (m *memory) bindAlone(in *ir.Instruction) Kernel {
	if in.Code == ir.Pack {
		return byType(in.Type, bindPack[float32], bindPack[float64])(m, in)
	}
	out, operands := m.tensor(in.Whole()), make([]*tensor.Dense, len(in.Operands))
	for i, o := range in.Operands {
		operands[i] = m.tensor(o)
	}
	switch in.Code {
	case ir.Opaque:
		return m.source.Binders[in.Index].Bind(out, operands)
	case ir.Composite:
		return Copying(out, operands[len(operands)-1])
	case ir.Gather, ir.Scatter:
		return byType(in.Type, bindGather[float32], bindGather[float64])(in, out, operands)
	case ir.Take, ir.Put:
		return byType(in.Type, bindTake[float32], bindTake[float64])(in, out, operands)
	case ir.CumSum:
		return byType(in.Type, bindCumSum[float32], bindCumSum[float64])(in, out, operands[0])
	case ir.ArgSort:
		return byType(in.Type, bindArgSort[float32], bindArgSort[float64])(in, out, operands[0])
	}
	return bindFactoring(in.Code, out, operands)
}

func (g *group) run() (err error) {
	if g.clock != nil {
		defer func(start time.Time) { g.clock.elapsed += time.Since(start) }(time.Now())
	}
	if g.alone != nil {
		err = g.alone()
	} else {
		g.runTasks()
	}
	if err == nil && g.check != nil {
		return g.check()
	}
	return err
}

func (g *group) runTasks() {
	for _, sum := range g.sums {
		sum.begin()
	}
	if g.products && g.tasks > 1 && 2*g.tasks <= parallel.Threads() { // too few tasks for the threads: let each product use them all
		for task := range g.tasks {
			g.Do(task)
		}
	} else {
		parallel.For(g.tasks, g)
	}
	for _, sum := range g.sums {
		sum.finish()
	}
}

// Do runs all of the group's loops on one block.
func (g *group) Do(task int) {
	first, end := parallel.Span(task, g.Rows, g.Block)
	f := frame{block: first}
	if g.Scratch > 0 {
		scratch := vec.Borrow[float64](g.Scratch / 8)
		defer vec.Return(scratch)
		f.scratch = unsafe.Pointer(unsafe.SliceData(scratch))
	}
	for i := range g.loops {
		l := &g.loops[i]
		if g.clock == nil {
			l.run(f, first*l.per, end*l.per)
			continue
		}
		start := time.Now()
		l.run(f, first*l.per, end*l.per)
		g.clock.busy[i].Add(int64(time.Since(start)))
	}
}

func (l *loop) run(f frame, from, to int) {
	for f.tile = from; f.tile < to; f.tile += l.tile {
		end := min(f.tile+l.tile, to)
		for i, s := range l.steps {
			l.ahead.fetch(end, i)
			s.run(f, f.tile*s.per, end*s.per)
		}
	}
}
