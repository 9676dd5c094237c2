package onnx

import "github.com/reef/reef/internal/ir"

// composite translates a composite. Convolutions use ONNX's own operation, which is faster. So do the means, because
// their decompositions contain the number of items as a constant. The softmaxes are decomposed, because ONNX's versions
// give NaN for a row that is all −Inf.
func (t *translation) composite(in *ir.Instruction) value {
	x := in.Operands[0]
	mean := func(x *node) *node { return t.apply("ReduceMean", x, t.integers(in.Axes...)) }
	meanSquare := func(x *node) *node { return mean(t.apply("Mul", x, x)) }
	var own *node
	switch in.Name {
	case "Mean":
		own = mean(t.whole(x))
	case "MeanSquare":
		own = meanSquare(t.whole(x))
	case "Variance":
		items := t.whole(x)
		own = meanSquare(t.apply("Sub", items, mean(items)))
	case "Conv", "ConvTranspose":
		own = t.convolution(in)
	}
	if own == nil {
		return t.value(in.Operands[len(in.Operands)-1])
	}
	return value{own, in.Shape}
}

// convolution returns an ONNX Conv or ConvTranspose. It returns nil where ONNX Runtime has no kernel: in float64, and
// if the images extend a stride or more past the filter's last position.
func (t *translation) convolution(in *ir.Instruction) *node {
	x, filters := in.Operands[0], in.Operands[1]
	strides, pads, dilations, groups := in.Axes[0:2], in.Axes[2:4], in.Axes[4:6], in.Axes[6]
	images, results := x.Shape, in.Shape
	if in.Name == "ConvTranspose" {
		images, results = results, images
	}
	var extra [2]int
	for i := range extra {
		reach := dilations[i]*(filters.Shape[2+i]-1) + 1 - 2*pads[i]
		extra[i] = images[2+i] - (results[2+i]-1)*strides[i] - reach
	}
	if in.Type == ir.Float64 || extra[0] >= strides[0] || extra[1] >= strides[1] {
		return nil
	}
	n := t.apply(in.Name, t.whole(x), t.whole(filters)).with("group", groups)
	n.withList("strides", strides...).withList("dilations", dilations...).withList("pads", pads[0], pads[1], pads[0], pads[1])
	if in.Name == "ConvTranspose" {
		n.withList("output_padding", extra[:]...)
	}
	return n
}
