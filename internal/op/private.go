package op

import (
	"reflect"
	"unsafe"

	"gorgonia.org/gorgonia"
)

// gorgonia finds a node by searching the whole graph, and has no room for anything but nodes. So that building takes
// linear time, this file reaches into the graph's private tables. It holds for the version of gorgonia in go.mod.

var (
	byID     = graphField[map[int64]int]("byID")
	byHash   = graphField[map[uint32]*Node]("byHash")
	collided = graphField[map[uint32]gorgonia.Nodes]("evac")
	counter  = graphField[uint]("counter")
)

func graphField[T any](name string) func(*gorgonia.ExprGraph) T {
	field, ok := reflect.TypeFor[gorgonia.ExprGraph]().FieldByName(name)
	if !ok || field.Type != reflect.TypeFor[T]() {
		panic("reef needs gorgonia v0.9.18: its graph has another field " + name)
	}
	return func(g *gorgonia.ExprGraph) T { return *(*T)(unsafe.Add(unsafe.Pointer(g), field.Offset)) }
}

// hasHash reports whether a node of g has the hash.
func hasHash(g *gorgonia.ExprGraph, hash uint32) bool {
	_, taken := byHash(g)[hash]
	return taken
}

// addNode adds a copy of a node that is new to g, with the hash that it has worked out. It tells the graph beforehand where that will be.
func addNode(g *gorgonia.ExprGraph, n *Node) *Node {
	byID(g)[int64(counter(g))] = len(g.AllNodes())
	return gorgonia.NewUniqueNode(func(added *Node) { *added = *n }, gorgonia.In(g))
}

// Attached returns the one value of type V that g carries, which starts as zero.
// It rides on a node outside the graph, in a table that gorgonia reads only for two nodes whose hash is 0.
func Attached[V any](g *gorgonia.ExprGraph) *V {
	table := collided(g)
	for _, n := range table[0] {
		if n == nil { // as in a clone of the graph
			continue
		}
		if a, ok := n.Op().(*attachment[V]); ok {
			return &a.value
		}
	}
	a, n := new(attachment[V]), new(Node)
	gorgonia.WithOp(a)(n)
	table[0] = append(table[0], n)
	return &a.value
}

type attachment[V any] struct {
	gorgonia.Op
	value V
}
