package graph_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"gorgonia.org/tensor"
)

// A value is one operation of a random graph: how to build its node, and what the reference makes of it.
type value struct {
	array
	name, settings string
	operands       []*value
	build          func(in []node) node
	data           *tensor.Dense // of a leaf, which has no build
	dtype          tensor.Dtype
	exact          bool    // no engine rounds it, so it may lie on a kink
	largest        float64 // its peak
}

// A draft is a random graph, which can be traced many times.
type draft struct {
	*rand.Rand
	regime
	values  []*value
	outputs []*value
	loss    *value
	order   int  // of the highest derivative of the loss
	forward bool // it also takes a JVP

	dtype  tensor.Dtype // of the operations that are being added
	pinned *value       // if set, the operand of the next growth
	near   bool         // the operation being worked out is near a kink
	unsafe bool         // rounding could change the latest growth by much, so it must be drawn again
}

// A regime says how large a graph's tensors are, and by what factor the compiler's sizes shrink.
type regime struct {
	items, shrink int
	dtypes        []tensor.Dtype
}

func (r regime) large() bool { return r.items > 10_000 }

// A growth adds a few operations to a draft, and returns the last.
type growth func(d *draft) *value

// growths has those twice that give the compiler or a kernel the most cases.
var growths = slices.Concat(elementwiseGrowths(), shapeGrowths, indexGrowths, reductionGrowths(), factorGrowths,
	slices.Repeat(slices.Concat(productGrowths, convGrowths, imageGrowths, patternGrowths), 2))

func newDraft(seed uint64) *draft {
	d := &draft{Rand: rand.New(rand.NewPCG(seed, 0))}
	d.drawRegime(seed)
	for _, next := range d.drawGrowths(seed) {
		for safe := false; !safe; {
			safe = d.grow(next)
		}
	}
	d.finish()
	return d
}

// drawRegime makes every 25th graph large enough for the compiler's own sizes, and for the tasks of the kernels.
func (d *draft) drawRegime(seed uint64) {
	d.regime = oneOf(d, regime{items: 12, shrink: 1}, regime{items: 60, shrink: 1}, regime{items: 60, shrink: 1024},
		regime{items: 250, shrink: 1024}, regime{items: 250, shrink: 256}, regime{items: 1200, shrink: 128})
	if seed%25 == 24 {
		d.regime = regime{items: oneOf(d, 12_000, 40_000, 80_000), shrink: 1}
	}
	d.dtypes = oneOf(d, dtypes[:1], dtypes[:1], dtypes[1:], dtypes[1:], dtypes)
	d.order = []int{0, 1, 2, 1}[seed%4]
	d.forward = d.order != 1 && d.oneIn(3)
}

// drawGrowths takes two in turn, so that a few hundred seeds meet every growth at every order, and adds some at random.
func (d *draft) drawGrowths(seed uint64) []growth {
	turn := 2 * int(seed/4%uint64(len(growths)))
	list := []growth{growths[turn%len(growths)], growths[(turn+1)%len(growths)]}
	for range d.IntN(5) {
		list = append(list, oneOf(d, growths...))
	}
	d.Shuffle(len(list), func(i, j int) { list[i], list[j] = list[j], list[i] })
	if d.large() { // these kernels have tasks of their own, which do not shrink
		return slices.Insert(list, 0, oneOf(d, oneOf(d, productGrowths, convGrowths, []growth{growConvLayer})...))
	}
	return list
}

// grow adds a growth, unless that turns out to be unsafe.
func (d *draft) grow(next growth) bool {
	before := len(d.values)
	d.dtype, d.unsafe = oneOf(d, d.dtypes...), false
	if d.oneIn(8) { // two operations then differ in little but their settings, and must not be merged
		d.pinned = d.operand(1)
		d.tame(next(d))
	}
	d.tame(next(d))
	d.pinned = nil
	if d.unsafe {
		d.values = d.values[:before]
	}
	return !d.unsafe
}

// tameLimit bounds the values and derivatives that later growths start from, and with them the rounding errors.
const tameLimit = 5

func (d *draft) tame(x *value) *value {
	if x.largest <= tameLimit {
		return x
	}
	return d.scale(x, 2/x.largest)
}

// finish chooses the outputs, and a loss that depends on all values that nothing reads yet.
func (d *draft) finish() {
	unread := slices.Clone(d.values)
	for _, v := range d.values {
		unread = slices.DeleteFunc(unread, func(u *value) bool { return slices.Contains(v.operands, u) })
	}
	for _, v := range unread {
		if d.order == 0 || d.oneIn(3) {
			d.outputs = append(d.outputs, v)
		}
	}
	for range 1 + d.IntN(3) {
		d.outputs = append(d.outputs, oneOf(d, d.values...))
	}
	if d.order == 0 {
		return
	}
	d.loss = d.lossTerm(unread[0])
	for _, v := range unread[1:] {
		d.loss = d.zip("Add", d.loss, d.lossTerm(v))
	}
	if d.oneIn(3) { // the gradient then starts from a computed number
		d.loss = d.mapped("Softplus", d.tame(d.loss))
	}
	if !d.oneIn(4) {
		d.outputs = append(d.outputs, d.loss)
	}
}

func (d *draft) lossTerm(x *value) *value {
	x = d.tame(d.cast(x, d.dtype))
	switch d.IntN(4) {
	case 0:
		return d.reduce("Sum", x)
	case 1:
		return d.reduce("Sum", d.mapped(oneOf(d, "Sin", "Square"), x))
	}
	return d.reduce("Sum", d.zip("Mul", x, d.leaf("Constant", x.shape)))
}

// Moves are exact if their operands are. Steps always are, since their results are whole numbers.
var (
	moves = strings.Fields("Abs Broadcast Cast Clamp Concat Diagonal Every Flip Gather Lower Max Maximum Min Minimum Neg Pad ReLU " +
		"Reshape ReshapeLike Slice Sort Split Stack StopGradient TakeAlong Transpose Upper Upsample")
	steps = strings.Fields("Arange ArgMax ArgSort Ceil Equal Floor Greater GreaterEqual Identity Less LessEqual Not OneHot Scalar Sign")
)

// apply adds an operation whose result the reference has just worked out. Its label is its name, and then any settings.
func (d *draft) apply(label string, result array, build func(in []node) node, operands ...*value) *value {
	v := &value{array: result, build: build, operands: operands, dtype: operands[0].dtype, largest: result.peak()}
	v.name, v.settings, _ = strings.Cut(label, " ")
	rounded := slices.ContainsFunc(operands, func(o *value) bool { return !o.exact })
	v.exact = slices.Contains(steps, v.name) || slices.Contains(moves, v.name) && !rounded
	d.require(!d.near || !rounded)
	d.require(v.largest < math.Inf(1))
	d.near = false
	d.values = append(d.values, v)
	return v
}

func labelled(name string, settings ...int) string { return fmt.Sprint(name, " ", settings) }

func (d *draft) require(safe bool) { d.unsafe = d.unsafe || !safe }

// single reports whether any of the graph is in float32.
func (d *draft) single() bool { return d.dtypes[0] == tensor.Float32 }

// above is a > b. It notices if rounding could decide otherwise.
func (d *draft) above(a, b number) bool {
	d.near = d.near || math.Abs(a.Real-b.Real) < choose(d.single(), 3e-4, 1e-9)
	return a.Real > b.Real
}

func (d *draft) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "derivatives to order %d, JVP %v, sizes shrunk by %d\n", d.order, d.forward, d.shrink)
	for i, v := range d.values {
		fmt.Fprintf(&text, "v%d %v%v = %s%s %s\n", i, v.dtype, v.shape, v.name, d.names(v.operands...), v.settings)
	}
	return text.String() + "outputs " + d.names(d.outputs...)
}

func (d *draft) names(values ...*value) string {
	var names []string
	for _, v := range values {
		names = append(names, fmt.Sprint("v", slices.Index(d.values, v)))
	}
	return "(" + strings.Join(names, ", ") + ")"
}
