package graph_test

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/num/hyperdual"
	"gorgonia.org/tensor"

	"github.com/reef/reef/graph"
)

type itemFunc = func(d *draft, x number) number

func smooth(f func(number) number) itemFunc { return func(_ *draft, x number) number { return f(x) } }

func negated(x number) number  { return hyperdual.Scale(-1, x) }
func squared(x number) number  { return times(x, x) }
func sine(x number) number     { return hyperdual.Cos(minus(x, fixed(math.Pi/2))) }
func expm1(x number) number    { return minus(hyperdual.Exp(x), fixed(1)) }
func log1p(x number) number    { return hyperdual.Log(plus(x, fixed(1))) }
func softplus(x number) number { return log1p(hyperdual.Exp(x)) }
func logistic(x number) number { return hyperdual.Inv(plus(fixed(1), hyperdual.Exp(negated(x)))) }

func erf(x number) number {
	slope := 2 / math.SqrtPi * math.Exp(-x.Real*x.Real)
	y := hyperdual.Scale(slope, x)
	y.Real = math.Erf(x.Real)
	y.E1E2mag -= 2 * x.Real * slope * x.E1mag * x.E2mag
	return y
}

// larger shares a tie equally.
func (d *draft) larger(a, b number) number {
	return average([]number{choose(d.above(a, b), a, b), choose(d.above(b, a), b, a)})
}

func (d *draft) floor(x number) number {
	d.above(x, fixed(math.Round(x.Real)))
	return fixed(math.Floor(x.Real))
}

// Sin and Tanh are spelled out, because package hyperdual loses their derivatives at 0.
var itemFuncs = map[string]struct {
	build func(x node) node
	item  itemFunc
}{
	"Abs":          {graph.Abs, func(d *draft, x number) number { return d.larger(x, negated(x)) }},
	"Ceil":         {graph.Ceil, func(d *draft, x number) number { return negated(d.floor(negated(x))) }},
	"Cos":          {graph.Cos, smooth(hyperdual.Cos)},
	"ELU":          {graph.ELU, func(d *draft, x number) number { return choose(d.above(x, number{}), x, expm1(x)) }},
	"Erf":          {graph.Erf, smooth(erf)},
	"Exp":          {graph.Exp, smooth(hyperdual.Exp)},
	"Expm1":        {graph.Expm1, smooth(expm1)},
	"Floor":        {graph.Floor, (*draft).floor},
	"GELU":         {graph.GELU, smooth(func(x number) number { return times(x, average([]number{fixed(1), erf(over(x, fixed(math.Sqrt2)))})) })},
	"Log":          {graph.Log, smooth(hyperdual.Log)},
	"Log1p":        {graph.Log1p, smooth(log1p)},
	"LogSigmoid":   {graph.LogSigmoid, smooth(func(x number) number { return hyperdual.Log(logistic(x)) })},
	"LogSoftplus":  {graph.LogSoftplus, smooth(func(x number) number { return hyperdual.Log(softplus(x)) })},
	"Neg":          {graph.Neg, smooth(negated)},
	"Not":          {graph.Not, func(d *draft, x number) number { return truth(!d.above(x, number{})) }},
	"ReLU":         {graph.ReLU, func(d *draft, x number) number { return choose(d.above(x, number{}), x, number{}) }},
	"Reciprocal":   {graph.Reciprocal, smooth(hyperdual.Inv)},
	"SiLU":         {graph.SiLU, smooth(func(x number) number { return times(x, logistic(x)) })},
	"Sigmoid":      {graph.Sigmoid, smooth(logistic)},
	"Sign":         {graph.Sign, func(d *draft, x number) number { return minus(truth(d.above(x, number{})), truth(x.Real < 0)) }},
	"Sin":          {graph.Sin, smooth(sine)},
	"Softplus":     {graph.Softplus, smooth(softplus)},
	"Sqrt":         {graph.Sqrt, smooth(root)},
	"Square":       {graph.Square, smooth(squared)},
	"StopGradient": {graph.StopGradient, smooth(func(x number) number { return fixed(x.Real) })},
	"Tanh":         {graph.Tanh, smooth(func(x number) number { return minus(logistic(plus(x, x)), logistic(negated(plus(x, x)))) })},

	"Clamp": {func(x node) node { return graph.Clamp(x, -0.5, 1) }, func(d *draft, x number) number {
		return choose(d.above(x, fixed(1)), fixed(1), choose(d.above(fixed(-0.5), x), fixed(-0.5), x))
	}},
	"LeakyReLU": {func(x node) node { return graph.LeakyReLU(x, 0.2) }, func(d *draft, x number) number {
		return choose(d.above(x, number{}), x, hyperdual.Scale(0.2, x))
	}},
	"Operation.Apply": {func(x node) node { return customSine.Apply(x) }, smooth(sine)},
}

var customSine = &graph.Operation{
	Name: "sine",
	Forward: func(out *tensor.Dense, in []*tensor.Dense) error {
		for i, x := range in[0].Float64s() {
			out.Float64s()[i] = math.Sin(x)
		}
		return nil
	},
	Gradient: func(in []node, _, grad node) []node { return []node{graph.Mul(grad, graph.Cos(in[0]))} },
}

var pairFuncs = map[string]struct {
	build func(a, b node) node
	item  func(d *draft, a, b number) number
}{
	"Add":          {graph.Add, func(_ *draft, a, b number) number { return plus(a, b) }},
	"Div":          {graph.Div, func(_ *draft, a, b number) number { return over(a, b) }},
	"Equal":        {graph.Equal, func(d *draft, a, b number) number { return truth(!d.above(a, b) && !d.above(b, a)) }},
	"Greater":      {graph.Greater, func(d *draft, a, b number) number { return truth(d.above(a, b)) }},
	"GreaterEqual": {graph.GreaterEqual, func(d *draft, a, b number) number { return truth(!d.above(b, a)) }},
	"Less":         {graph.Less, func(d *draft, a, b number) number { return truth(d.above(b, a)) }},
	"LessEqual":    {graph.LessEqual, func(d *draft, a, b number) number { return truth(!d.above(a, b)) }},
	"Maximum":      {graph.Maximum, (*draft).larger},
	"Minimum":      {graph.Minimum, func(d *draft, a, b number) number { return negated(d.larger(negated(a), negated(b))) }},
	"Mul":          {graph.Mul, func(_ *draft, a, b number) number { return times(a, b) }},
	"Pow":          {graph.Pow, func(_ *draft, a, b number) number { return power(a, b) }},
	"Sub":          {graph.Sub, func(_ *draft, a, b number) number { return minus(a, b) }},
}

func (d *draft) mapped(name string, x *value) *value {
	if slices.Contains([]string{"Log", "Log1p", "Reciprocal", "Sqrt"}, name) {
		x = d.positive(x)
	}
	f := itemFuncs[name]
	items := mapItems(x.items, func(x number) number { return f.item(d, x) })
	return d.apply(name, array{x.shape, items}, func(in []node) node { return f.build(in[0]) }, x)
}

func (d *draft) zip(name string, a, b *value) *value {
	switch name {
	case "Div":
		b = d.positive(b)
	case "Pow":
		a = d.positive(a)
	}
	f := pairFuncs[name]
	result := tabulate(jointShape(a.shape, b.shape), func(i []int) number { return f.item(d, a.at(i...), b.at(i...)) })
	return d.apply(name, result, func(in []node) node { return f.build(in[0], in[1]) }, a, b)
}

// positive returns x, or a function of it, that stays well above 0.
func (d *draft) positive(x *value) *value {
	lowest := slices.Min(mapItems(x.items, realPart))
	switch {
	case lowest >= 0.5:
		return x
	case d.oneIn(2):
		return d.shift(x, 0.75-lowest)
	}
	return d.shift(d.mapped("Sigmoid", x), 0.5)
}

func (d *draft) scale(x *value, c float64) *value {
	items := mapItems(x.items, func(x number) number { return times(x, fixed(c)) })
	return d.apply(fmt.Sprint("Scale ", c), array{x.shape, items}, func(in []node) node { return graph.Scale(in[0], c) }, x)
}

func (d *draft) shift(x *value, c float64) *value {
	items := mapItems(x.items, func(x number) number { return plus(x, fixed(c)) })
	return d.apply(fmt.Sprint("Shift ", c), array{x.shape, items}, func(in []node) node { return graph.Shift(in[0], c) }, x)
}

func (d *draft) scalar(like *value, c float64) *value {
	return d.apply(fmt.Sprint("Scalar ", c), array{nil, []number{fixed(c)}}, func(in []node) node { return graph.Scalar(in[0], c) }, like)
}

func (d *draft) cast(x *value, dtype tensor.Dtype) *value {
	if x.dtype == dtype && !d.oneIn(50) {
		return x
	}
	y := d.apply("Cast", x.array, func(in []node) node { return graph.Cast(in[0], dtype) }, x)
	y.dtype = dtype
	return y
}

func (d *draft) where(condition, yes, no *value) *value {
	result := tabulate(jointShape(condition.shape, yes.shape, no.shape), func(i []int) number {
		return choose(d.above(condition.at(i...), number{}), yes.at(i...), no.at(i...))
	})
	d.near = d.near && !condition.exact
	return d.apply("Where", result, func(in []node) node { return graph.Where(in[0], in[1], in[2]) }, condition, yes, no)
}

// combine applies a function of two operands to x and a partner, in either order. Both may be stretched.
func (d *draft) combine(name string, x *value) *value {
	y := d.partner(x)
	if x.rank() > 0 && d.oneIn(8) {
		x = d.shaped(d.squeezed(x.shape)...)
	}
	if d.oneIn(3) {
		x, y = y, x
	}
	return d.zip(name, x, y)
}

func elementwiseGrowths() []growth {
	list := []growth{
		func(d *draft) *value { return d.scale(d.operand(0), oneOf(d, 0, 1, -1, 2, 0.5, -0.3, 1.7)) },
		func(d *draft) *value { return d.shift(d.operand(0), oneOf(d, 0, 1, -0.3)) },
		func(d *draft) *value {
			x := d.operand(0)
			return d.where(d.partner(x), x, d.partner(x))
		},
		func(d *draft) *value {
			x := d.operand(0)
			return d.where(d.combine("Greater", x), d.partner(x), x)
		},
		func(d *draft) *value {
			x := d.operand(0)
			return d.where(d.combine("Less", x), x, d.scalar(x, oneOf(d, 0, 0, 1.5)))
		},
		func(d *draft) *value {
			x := d.operand(0)
			return d.zip("Pow", x, d.scalar(x, oneOf(d, 1, 2, 3, -0.5)))
		},
	}
	for _, name := range slices.Sorted(maps.Keys(itemFuncs)) {
		list = append(list, func(d *draft) *value { return d.mapped(name, d.operand(0)) })
	}
	for _, name := range slices.Sorted(maps.Keys(pairFuncs)) {
		list = append(list, func(d *draft) *value { return d.combine(name, d.operand(0)) })
	}
	return list
}
