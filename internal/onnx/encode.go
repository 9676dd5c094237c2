package onnx

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"maps"
	"math"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

// The field numbers in this file are those of onnx.proto.

// The versions of the file format and of the operations are those of ONNX 1.13.
const irVersion, opset = 8, 18

type file struct {
	nodes   []*node
	inputs  []Input
	outputs []output
}

type output struct {
	name  string
	node  *node
	dtype dataType
	shape []int
}

// encode returns a ModelProto.
func (f *file) encode(metadata map[string]string) []byte {
	model := message(nil).integer(1, irVersion).text(2, "reef").message(7, f.graph()).message(8, message(nil).integer(2, opset))
	for _, key := range slices.Sorted(maps.Keys(metadata)) {
		model = model.message(14, message(nil).text(1, key).text(2, metadata[key]))
	}
	return model
}

// graph returns a GraphProto. It stores equal constants once.
func (f *file) graph() message {
	graph := message(nil).text(2, "reef")
	names, stored := make([]string, len(f.nodes)), map[[sha256.Size]byte]string{}
	for id, n := range f.nodes {
		names[id] = fmt.Sprint("reef/", id)
		switch {
		case n.input != "":
			names[id] = n.input
		case n.op != "":
			graph = graph.message(1, n.encode(names, names[id]))
		default:
			tensor := n.constant.encode()
			sum := sha256.Sum256(tensor)
			if stored[sum] == "" {
				stored[sum] = names[id]
				graph = graph.message(5, tensor.text(8, names[id]))
			}
			names[id] = stored[sum]
		}
	}
	for _, in := range f.inputs {
		graph = graph.message(11, valueInfo(in.Name, dataTypes[in.Dtype], in.Shape))
	}
	for _, out := range f.outputs {
		naming := node{op: "Identity", operands: []*node{out.node}}
		graph = graph.message(1, naming.encode(names, out.name)).message(12, valueInfo(out.name, out.dtype, out.shape))
	}
	return graph
}

// encode returns a NodeProto.
func (n *node) encode(names []string, result string) (m message) {
	for _, operand := range n.operands {
		m = m.text(1, names[operand.id])
	}
	if n.op == "TopK" { // the node stands for its second result, the indices
		m = m.text(2, result+"/sorted")
	}
	return append(m.text(2, result).text(4, n.op), n.attributes...)
}

// with adds an attribute that is an integer.
func (n *node) with(name string, value int) *node {
	return n.attribute(name, 2, message(nil).integer(3, value))
}

func (n *node) withText(name, value string) *node {
	return n.attribute(name, 3, message(nil).text(4, value))
}

func (n *node) withList(name string, values ...int) *node {
	return n.attribute(name, 7, message(nil).integer(8, values...))
}

func (n *node) attribute(name string, attributeType int, value message) *node {
	n.attributes = n.attributes.message(5, value.text(1, name).integer(20, attributeType))
	return n
}

// encode returns a TensorProto without its name.
func (c constant) encode() message {
	var raw []byte
	for _, number := range c.numbers {
		switch c.dtype {
		case float32Type:
			raw = binary.LittleEndian.AppendUint32(raw, math.Float32bits(float32(number)))
		case float64Type:
			raw = binary.LittleEndian.AppendUint64(raw, math.Float64bits(number))
		default:
			raw = binary.LittleEndian.AppendUint64(raw, uint64(int64(number)))
		}
	}
	return message(nil).integer(1, c.shape...).integer(2, int(c.dtype)).message(9, raw)
}

// valueInfo returns a ValueInfoProto.
func valueInfo(name string, dtype dataType, shape []int) message {
	var axes message
	for _, n := range shape {
		var length message
		if n == Batch {
			length = length.text(2, "batch")
		} else if n != unknown {
			length = length.integer(1, n)
		}
		axes = axes.message(1, length)
	}
	tensorType := message(nil).integer(1, int(dtype)).message(2, axes)
	return message(nil).text(1, name).message(2, message(nil).message(1, tensorType))
}

// A message is an encoded protocol buffer. Its methods append a field.
type message []byte

func (m message) integer(field protowire.Number, values ...int) message {
	for _, v := range values {
		m = protowire.AppendVarint(protowire.AppendTag(m, field, protowire.VarintType), uint64(v))
	}
	return m
}

func (m message) message(field protowire.Number, inner message) message {
	return protowire.AppendBytes(protowire.AppendTag(m, field, protowire.BytesType), inner)
}

func (m message) text(field protowire.Number, s string) message { return m.message(field, message(s)) }
