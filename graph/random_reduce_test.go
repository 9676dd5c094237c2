package graph_test

import (
	"cmp"
	"maps"
	"slices"

	"gonum.org/v1/gonum/num/hyperdual"

	"github.com/reef/reef/graph"
)

// highest shares a tie equally.
func (d *draft) highest(line []number) number {
	top := slices.MaxFunc(line, func(a, b number) int { return cmp.Compare(a.Real, b.Real) })
	others := slices.Clone(line)
	at := slices.Index(others, top)
	tied := []number{top}
	for _, x := range slices.Delete(others, at, at+1) {
		if !d.above(top, x) {
			tied = append(tied, x)
		}
	}
	return average(tied)
}

// clearRoot keeps away from 0, where the derivatives of a root have no bound.
func (d *draft) clearRoot(x number) number {
	d.require(x.Real > 0.1)
	return root(x)
}

func meanSquaredDeviation(line []number) number {
	return minus(average(mapItems(line, squared)), squared(average(line)))
}

func logSumExp(line []number) number { return hyperdual.Log(total(mapItems(line, hyperdual.Exp))) }

var lineFuncs = map[string]struct {
	build func(x node, axes ...int) node
	item  func(d *draft, line []number) number
}{
	"LogSumExp": {graph.LogSumExp, func(_ *draft, line []number) number { return logSumExp(line) }},
	"Max":       {graph.Max, (*draft).highest},
	"Mean":      {graph.Mean, func(_ *draft, line []number) number { return average(line) }},
	"Min":       {graph.Min, func(d *draft, line []number) number { return negated(d.highest(mapItems(line, negated))) }},
	"Norm":      {graph.Norm, func(d *draft, line []number) number { return d.clearRoot(total(mapItems(line, squared))) }},
	"Std":       {graph.Std, func(d *draft, line []number) number { return d.clearRoot(meanSquaredDeviation(line)) }},
	"Sum":       {graph.Sum, func(_ *draft, line []number) number { return total(line) }},
	"Variance":  {graph.Variance, func(_ *draft, line []number) number { return meanSquaredDeviation(line) }},
}

func (d *draft) reduce(name string, x *value, axes ...int) *value {
	var result array
	if len(axes) > 0 {
		result.shape = slices.Clone(x.shape)
	}
	for _, axis := range axes {
		result.shape[(axis+x.rank())%x.rank()] = 1
	}
	f := lineFuncs[name]
	for _, line := range x.lines(result.shape) {
		result.items = append(result.items, f.item(d, line))
	}
	return d.apply(labelled(name, axes...), result, func(in []node) node { return f.build(in[0], axes...) }, x)
}

// someAxes come in any order, and may be none.
func (d *draft) someAxes(rank int) []int {
	axes := d.Perm(rank)[:min(rank, oneOf(d, 0, 1, 1, 1, 2, 2, 3, 4))]
	for i := range axes {
		axes[i] -= rank * d.IntN(2)
	}
	return axes
}

func logSoftmax(line []number) []number {
	sum := logSumExp(line)
	return mapItems(line, func(x number) number { return minus(x, sum) })
}

func softmax(line []number) []number { return mapItems(logSoftmax(line), hyperdual.Exp) }

func runningSum(line []number) []number {
	var sum number
	return mapItems(line, func(x number) number {
		sum = plus(sum, x)
		return sum
	})
}

// lineGrowth maps each line along an axis to one of the same length.
func lineGrowth(name string, build func(x node, axis int) node, f func(line []number) []number) growth {
	return func(d *draft) *value {
		x := d.operand(1)
		axis, written := d.axis(x.rank())
		return d.apply(labelled(name, written), x.mapLines(axis, x.shape[axis], f), func(in []node) node { return build(in[0], written) }, x)
	}
}

func reductionGrowths() []growth {
	list := []growth{
		lineGrowth("Softmax", graph.Softmax, softmax),
		lineGrowth("LogSoftmax", graph.LogSoftmax, logSoftmax),
		lineGrowth("CumSum", graph.CumSum, runningSum),
	}
	for _, name := range slices.Sorted(maps.Keys(lineFuncs)) {
		list = append(list, func(d *draft) *value {
			x := d.operand(0)
			return d.reduce(name, x, d.someAxes(x.rank())...)
		})
	}
	return list
}
