// Package stock inspects gorgonia's built-in operations, which reef calls "stock" operations. It identifies them,
// recognises formulas made of several, refuses those that give wrong results, and wraps those that reef does not know.
// Their types are private, so it uses reflection, and depends on the version of gorgonia in go.mod.
package stock

import (
	"reflect"
	"strings"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/op"
)

// init removes two hazards that arise while a graph is built, where no compiler can undo them.
func init() {
	// gorgonia's rewrites change and free nodes that the caller still holds: after Log(SoftMax(x)), the softmax is its own logarithm.
	gorgonia.UseNonStable()

	// Its shared constants cache their hashes on first use, which races between goroutines. So use them all now.
	for _, dtype := range []tensor.Dtype{tensor.Float32, tensor.Float64} {
		must := gorgonia.Must
		x := gorgonia.NewVector(gorgonia.NewGraph(), dtype, gorgonia.WithShape(2), gorgonia.WithName("x"))
		y := must(gorgonia.BinaryXent(x, x))
		for _, f := range []func(*op.Node) (*op.Node, error){gorgonia.Rectify, gorgonia.Square, gorgonia.Cube, gorgonia.Log2, gorgonia.Tanh} {
			y = must(f(y))
		}
		_, _ = gorgonia.Grad(must(gorgonia.Sum(y)), x)
	}
}

// An Op is a stock operation.
type Op struct {
	// Name is "constant", the symbol of an elementwise operation, such as "ln" or "+",
	// or else the name of its type. It is empty for an input and for anyone else's operation.
	Name   string
	fields reflect.Value
}

// Of describes the operation of n.
func Of(n *op.Node) Op {
	fields := reflect.Indirect(reflect.ValueOf(n.Op()))
	if !fields.IsValid() || fields.Type().PkgPath() != "gorgonia.org/gorgonia" {
		return Op{}
	}
	name := fields.Type().Name()
	switch name {
	case "elemUnaryOp", "elemBinOp":
		return Op{strings.Fields(n.Op().String())[0], fields}
	case "constantScalar", "constantTensor":
		return Op{"constant", fields}
	default:
		return Op{name, fields}
	}
}

// Int returns the named int field of the operation.
func (o Op) Int(field string) int { return int(o.fields.FieldByName(field).Int()) }

// Bool returns the named bool field of the operation.
func (o Op) Bool(field string) bool { return o.fields.FieldByName(field).Bool() }

// Ints returns the named field of the operation, which is a slice of ints.
func (o Op) Ints(field string) (items []int) {
	for _, item := range o.fields.FieldByName(field).Seq2() {
		items = append(items, int(item.Int()))
	}
	return items
}

// Slice returns the bounds of a sliceOp: nil for the whole axis.
func (o Op) Slice() tensor.Slice {
	bounds, _ := reflect.TypeAssert[tensor.Slice](o.fields.FieldByName("Slice"))
	return bounds
}

// The products of a linAlgBinOp that take vectors.
const (
	MatrixVector = 1 + iota
	Inner
	Outer
)

// Product says which product a linAlgBinOp is.
func (o Op) Product() int { return int(o.fields.FieldByName("āBinaryOperator").Uint()) }
