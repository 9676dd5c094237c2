package op

import (
	"reflect"
	"unsafe"

	"gorgonia.org/gorgonia"
)

// gorgonia finds a node by searching the whole graph, and a graph can hold nothing but nodes. This file reaches into
// the graph's private tables, to make building take linear time and to attach other values to a graph. It depends on
// the version of gorgonia in go.mod.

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

// addNode adds a copy of n, which must be new to g, and keeps the hash that n has already computed. It first records
// the node's index in the graph's table, so that gorgonia does not search for it.
func addNode(g *gorgonia.ExprGraph, n *Node) *Node {
	byID(g)[int64(counter(g))] = len(g.AllNodes())
	return gorgonia.NewUniqueNode(func(added *Node) { *added = *n }, gorgonia.In(g))
}

// Attached returns the one value of type V that belongs to g, which starts as the zero value. The value is stored in a
// dummy node in the graph's table of hash collisions, under hash 0. gorgonia reads that entry only if two nodes both
// have the hash 0.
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
