package exec

import (
	"slices"

	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/op"
)

// plan gives a buffer to every value that needs one, and returns the steps that fill them.
func plan(values []*value) (steps []step) {
	// Walking backwards finds what must be stored, and the last reader of each.
	reads, lastReader := map[*value][]*value{}, map[*value]*value{}
	var stored []*value
	for _, v := range slices.Backward(values) {
		if v.buffer != nil || !v.output && lastReader[v] == nil {
			continue
		}
		stored, reads[v] = append(stored, v), v.reads()
		for _, r := range reads[v] {
			if lastReader[r] == nil {
				lastReader[r] = v
			}
		}
	}

	memory := arena{owners: map[*value]*block{}}
	for _, v := range slices.Backward(stored) {
		if op.IsView(v.primitive) {
			memory.share(v, v.operands[0])
		} else {
			spent := func(r *value) bool { return lastReader[r] == v && !r.output && memory.alone(r) && r.size() == v.size() }
			if i := slices.IndexFunc(reads[v], spent); i >= 0 && v.elementwise() {
				memory.share(v, reads[v][i]) // a chain writes each item after it has read it
			} else {
				memory.reserve(v)
			}
			steps = append(steps, step{v.bind(), Timing{Operations: v.operations(), Site: op.SiteOf(v.node), Shape: v.node.Shape()}})
		}
		for _, r := range reads[v] {
			if lastReader[r] == v && !r.output {
				memory.release(r)
			}
		}
	}
	return steps
}

func (v *value) size() int { return dense.Size(v.node.Shape()) }

func (v *value) bind() op.Kernel {
	if v.elementwise() {
		return dense.Pick(v.buffer, fuse[float32], fuse[float64])(v)
	}
	in := make([]*tensor.Dense, len(v.operands))
	for i, operand := range v.operands {
		in[i] = operand.buffer
	}
	if v.watched {
		return v.watch(v.primitive.Bind(v.buffer, in))
	}
	return v.primitive.Bind(v.buffer, in)
}

// A block is memory that values use in turn.
type block struct {
	items *tensor.Dense
	users int
}

type arena struct {
	blocks []*block
	owners map[*value]*block
}

// reserve gives v the smallest free block that it fills at least half, or a new one.
func (a *arena) reserve(v *value) {
	dtype, shape := v.node.Dtype(), v.node.Shape()
	size := dense.Size(shape)
	var best *block
	for _, b := range a.blocks {
		room := dense.Rows(b.items)
		if b.users == 0 && b.items.Dtype() == dtype && size <= room && room <= 2*size && (best == nil || room < dense.Rows(best.items)) {
			best = b
		}
	}
	if best == nil {
		best = &block{items: dense.New(dtype, size)}
		a.blocks = append(a.blocks, best)
	}
	best.users++
	a.owners[v], v.buffer = best, dense.View(best.items, shape...)
}

// share makes v another view of the memory of source.
func (a *arena) share(v, source *value) {
	v.buffer = dense.View(source.buffer, v.node.Shape()...)
	if b := a.owners[source]; b != nil {
		b.users++
		a.owners[v] = b
	}
}

// alone reports whether v has a block to itself.
func (a *arena) alone(v *value) bool { return a.owners[v] != nil && a.owners[v].users == 1 }

func (a *arena) release(v *value) {
	if b := a.owners[v]; b != nil {
		b.users--
		delete(a.owners, v)
	}
}
