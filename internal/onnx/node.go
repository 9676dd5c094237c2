package onnx

import (
	"slices"

	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/ir"
	"github.com/reef/reef/internal/site"
)

// A dataType is a value of ONNX's TensorProto.DataType.
type dataType int

const (
	float32Type dataType = 1
	int64Type   dataType = 7
	float64Type dataType = 11
)

var dataTypes = map[tensor.Dtype]dataType{
	tensor.Float32: float32Type, tensor.Float64: float64Type, tensor.Int64: int64Type, tensor.Int: int64Type,
	tensor.Uint8: 2, tensor.Int32: 6, tensor.Bool: 9,
}

// Takes reports whether an input may have the type.
func Takes(dtype tensor.Dtype) bool { return dataTypes[dtype] != 0 }

func typeOf(in *ir.Instruction) dataType {
	if in.Type == ir.Float32 {
		return float32Type
	}
	return float64Type
}

// A node is an ONNX operation, or else a constant or an input.
type node struct {
	id         int
	op         string
	operands   []*node
	attributes message // encoded
	site       site.Site

	constant
	fixed *ir.Instruction // the instruction whose result fold will store in the constant
	input string          // the name, if the node is an input
	// reshapes says that the constant is the target shape of a Reshape, so one of its lengths may be replaced by −1 for
	// ONNX to infer.
	reshapes bool
}

type constant struct {
	dtype   dataType
	shape   []int
	numbers []float64
}

// like reports whether two nodes differ at most in the numbers of a constant.
func (n *node) like(other *node) bool {
	return n.op == other.op && slices.Equal(n.shape, other.shape) && slices.Equal(n.attributes, other.attributes) &&
		slices.EqualFunc(n.operands, other.operands, func(a, b *node) bool { return a.id == b.id })
}

// A builder collects nodes, each after its operands.
type builder struct {
	nodes []*node
	site  site.Site // given to the nodes that are added next
}

func (b *builder) add(n node) *node {
	n.id, n.site = len(b.nodes), b.site
	b.nodes = append(b.nodes, &n)
	return &n
}

func (b *builder) apply(op string, operands ...*node) *node {
	return b.add(node{op: op, operands: operands})
}

func (b *builder) scalar(dtype dataType, number float64) *node {
	return b.add(node{constant: constant{dtype, nil, []float64{number}}})
}

func (b *builder) integer(number int) *node { return b.scalar(int64Type, float64(number)) }

// integers is a vector, such as a shape.
func (b *builder) integers(items ...int) *node {
	numbers := make([]float64, len(items))
	for i, item := range items {
		numbers[i] = float64(item)
	}
	return b.add(node{constant: constant{int64Type, []int{len(items)}, numbers}})
}

func (b *builder) cast(x *node, dtype dataType) *node {
	return b.apply("Cast", x).with("to", int(dtype))
}

func (b *builder) expand(x *node, shape []int) *node {
	return b.apply("Expand", x, b.integers(shape...))
}

func (b *builder) zeros(dtype dataType, shape []int) *node {
	return b.expand(b.scalar(dtype, 0), shape)
}

func (b *builder) reshape(x *node, shape ...int) *node {
	lengths := b.integers(shape...)
	lengths.reshapes = !slices.Contains(shape, -1)
	return b.apply("Reshape", x, lengths)
}

// count is the integers 0, 1, … n − 1.
func (b *builder) count(n int) *node {
	return b.apply("Range", b.integer(0), b.integer(n), b.integer(1))
}
