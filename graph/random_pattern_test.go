package graph_test

import (
	"math"
	"slices"
)

// patternGrowths make what models are full of and the passes rewrite, but single operations would seldom add up to.
var patternGrowths = []growth{growArithmetic, growArithmetic, growSlices, growGates, growRecurrence, growExponentials, growNorm, growLayers, growSummedProduct}

func (d *draft) activation(x *value) *value {
	return d.mapped(oneOf(d, "Tanh", "Sigmoid", "ReLU", "GELU", "SiLU", "Softplus"), d.tame(x))
}

// growArithmetic makes trees of sums and products, with constants.
func growArithmetic(d *draft) *value {
	x := d.operand(0)
	for range d.between(2, 5) {
		if d.oneIn(3) {
			x = d.scale(x, oneOf(d, -1, 2, 0.5, 0.3))
		}
		x = d.tame(d.combine(oneOf(d, "Add", "Add", "Sub", "Mul", "Mul"), x))
	}
	return x
}

// growSlices reads one value through slices that may overlap or leave gaps. Their gradients add up.
func growSlices(d *draft) *value {
	x := d.operand(1)
	axis := d.IntN(x.rank())
	n := d.between(1, x.shape[axis])
	y := d.someSlice(x, axis, n)
	for range d.between(1, 3) {
		y = d.tame(d.zip(oneOf(d, "Add", "Mul"), y, d.someSlice(x, axis, n)))
	}
	return y
}

// growGates multiplies the parts of one value, as an LSTM does.
func growGates(d *draft) *value {
	parts := d.split(d.operand(1))
	y := parts[0]
	for _, part := range parts[1:] {
		y = d.zip("Mul", d.activation(y), part)
	}
	return y
}

// growRecurrence multiplies by one weight many times.
func growRecurrence(d *draft) *value {
	n := d.length(int(math.Sqrt(float64(2 * d.items))))
	rows := d.length(min(n, d.work()/(n*n)))
	weight, h := d.scale(d.matrices(nil, n, n), 1/math.Sqrt(float64(n))), d.shaped(rows, n)
	count := d.between(3, 5)
	sequence := d.shaped(count*rows, n)
	for t := range count {
		h = d.mapped("Tanh", d.tame(d.zip("Add", d.matMul(h, weight), d.slice(sequence, 0, t*rows, (t+1)*rows))))
	}
	return h
}

// growExponentials is like a kernel distance: a function of one number, which sums several exponentials of one value.
func growExponentials(d *draft) *value {
	x := d.operand(1)
	sum := d.mapped("Exp", d.scale(x, -0.5))
	for range d.between(1, 3) {
		sum = d.zip("Add", sum, d.mapped("Exp", d.scale(x, d.Float64()-0.5)))
	}
	return d.mapped(oneOf(d, "Sqrt", "Log"), d.reduce("Mean", sum))
}

// growNorm normalises over the groups of a reshaped value, and then scales and shifts it in its own shape.
func growNorm(d *draft) *value {
	x := d.operand(1)
	groups := d.reshape(x, d.factors(len(x.items), 3)...)
	axes := oneOf(d, []int{2}, []int{2}, []int{1, 2}, []int{0, 2}, []int{0})
	deviation := d.mapped("Sqrt", d.shift(d.reduce("Variance", groups, axes...), 0.5))
	y := d.reshape(d.zip("Div", d.zip("Sub", groups, d.reduce("Mean", groups, axes...)), deviation), x.shape...)
	channels := d.squeezed(x.shape)
	return d.zip("Add", d.zip("Mul", y, d.variable(channels)), d.variable(channels))
}

// growLayers makes dense layers with biases.
func growLayers(d *draft) *value {
	x := d.operand(2)
	for range d.between(1, 3) {
		last, n := x.rank()-1, d.freeLength(x)
		weight := d.scale(d.matrices(nil, x.shape[last], n), 1/math.Sqrt(float64(x.shape[last])))
		x = d.activation(d.zip("Add", d.matMul(x, weight), d.variable(append(slices.Repeat([]int{1}, last), n))))
	}
	return x
}

// growSummedProduct adds up a batch of products.
func growSummedProduct(d *draft) *value {
	x := d.operand(3)
	if d.oneIn(2) {
		x = d.transpose(x)
	}
	y := d.matMul(x, d.matrices(x.batch(), x.shape[x.rank()-1], d.freeLength(x)))
	return d.reduce("Sum", y, firstAxes(x.rank()-2)...)
}
