package passes

import (
	"strings"
	"testing"

	"github.com/reef/reef/internal/ir"
	"github.com/reef/reef/internal/vec"
)

// outline gives a group to a line, with a bar between its loops and a star on what it stores.
func outline(p *Plan) string {
	var groups []string
	for _, g := range p.Groups {
		var words []string
		for _, l := range g.Loops {
			for _, s := range l.Steps {
				words = append(words, s.Label()+[...]string{InArena: "*", InTile: ""}[s.Home])
			}
			words = append(words, "|")
		}
		groups = append(groups, strings.Join(words[:len(words)-1], " "))
	}
	return strings.Join(groups, "\n")
}

func (s *sketch) softmax(x ir.Operand) ir.Operand {
	e := s.apply(vec.Exp, x)
	return s.apply(vec.Div, e, s.view(ir.Broadcast, s.sum(e, 1), x.Shape...))
}

// convolve keeps the shape of x.
func (s *sketch) convolve(x, filters ir.Operand) ir.Operand {
	return s.add(ir.Operation{Code: ir.Opaque, Name: "Conv", Batched: true}, x.Shape, x, filters)
}

func TestGroups(t *testing.T) {
	for _, c := range []struct {
		name  string
		build func(s *sketch) []ir.Operand
		want  string
	}{
		{"a softmax is one loop", func(s *sketch) []ir.Operand { return []ir.Operand{s.softmax(s.input(1000, 100))} }, "Exp Sum Div*"},
		{"a loop has several outputs, and sums down its columns", func(s *sketch) []ir.Operand {
			y := s.apply(vec.Tanh, s.input(1000, 100))
			return []ir.Operand{s.apply(vec.Exp, y), s.apply(vec.Log, y), s.sum(y, 0)}
		}, "Tanh Exp* Log* Sum*"},
		{"what needs all rows waits for them", func(s *sketch) []ir.Operand {
			y := s.apply(vec.Tanh, s.input(1000, 100))
			return []ir.Operand{s.apply(vec.Sub, y, s.view(ir.Broadcast, s.sum(y, 0), 1000, 100))}
		}, "Tanh* Sum*\nSub*"},
		{"a reshape does not end a loop", func(s *sketch) []ir.Operand {
			return []ir.Operand{s.softmax(s.view(ir.Reshape, s.apply(vec.Tanh, s.input(1000, 100)), 250, 400))}
		}, "Tanh Exp Sum Div*"},
		{"a transpose does", func(s *sketch) []ir.Operand {
			return []ir.Operand{s.apply(vec.Exp, s.transpose(s.apply(vec.Tanh, s.input(1000, 400))))}
		}, "Tanh*\nCopy Exp*"},
		{"what follows a product runs on its block", func(s *sketch) []ir.Operand {
			return []ir.Operand{s.matMul(s.softmax(s.matMul(s.input(1000, 16), s.input(16, 200))), s.input(200, 16))}
		}, "MatMul | Exp Sum Div | MatMul*"},
		{"convolutions share a group, but wait for all of their filters", func(s *sketch) []ir.Operand {
			filters := s.apply(vec.Exp, s.input(16, 16, 3, 3))
			return []ir.Operand{s.convolve(s.apply(vec.Tanh, s.convolve(s.input(16, 16, 20, 20), filters)), filters)}
		}, "Exp*\nConv | Tanh | Conv*"},
		{"a slope is found beside its value, and stored in place of its parts", func(s *sketch) []ir.Operand {
			x := s.input(1000, 100)
			a, b := s.apply(vec.Exp, x), s.apply(vec.Tanh, x)
			loss := s.apply(vec.Sqrt, s.sum(s.apply(vec.Div, a, b), 0, 1))
			return []ir.Operand{s.apply(vec.Mul, s.apply(vec.Sub, a, b), s.view(ir.Broadcast, loss, 1000, 100))}
		}, "Exp Tanh Div Sum* Sub*\nSqrt*\nMul*"},
	} {
		if got := outline(Optimize(program(c.build))); got != c.want {
			t.Errorf("%s:\n%s\nwant\n%s", c.name, got, c.want)
		}
	}
}

func TestSchedule(t *testing.T) {
	p := Optimize(program(func(s *sketch) []ir.Operand {
		return []ir.Operand{s.softmax(s.matMul(s.input(1009, 16), s.input(16, 200)))}
	}))
	const want = `
		group of 1009 rows, in blocks of 180
		loop of 1009 rows, in tiles of 180
		%2 f32(1009×200) = MatMul %0, %1
		loop of 1009 rows, in tiles of 6
		%3 f32(1009×200) = Exp %2
		%4 f32(1009×1×1) = Sum %3[1009×200×1] axes 1
		* %5 f32(1009×200) = Div %3, %4[1009×200 by 1,0]
		return %5
		arena of 807232 bytes`
	if got := computed(p.String()); got != computed(want) {
		t.Errorf("got\n%s\nwant\n%s", got, computed(want))
	}
}

func TestBlocksSuitTheCacheAndTheThreads(t *testing.T) {
	for _, c := range []struct {
		name  string
		build func(s *sketch) ir.Operand
		want  int
	}{
		{"a small product leaves the images one to a block", func(s *sketch) ir.Operand {
			shifts := s.view(ir.Reshape, s.matMul(s.input(32, 64), s.input(64, 32)), 32, 32, 1)
			return s.apply(vec.Add, s.input(32, 32, 1024), s.view(ir.Broadcast, shifts, 32, 32, 1024))
		}, 1},
		{"much work on few rows is halved", func(s *sketch) ir.Operand {
			x, w := s.input(32, 160), s.input(160, 160)
			return s.matMul(s.apply(vec.Tanh, s.matMul(s.apply(vec.Tanh, s.matMul(x, w)), w)), w)
		}, 16},
		{"small images with many channels are shared out", func(s *sketch) ir.Operand {
			return s.convolve(s.input(8, 256, 4, 4), s.input(256, 256, 3, 3))
		}, 1},
	} {
		groups := Optimize(program(func(s *sketch) []ir.Operand { return []ir.Operand{c.build(s)} })).Groups
		if got := groups[len(groups)-1].Block; got != c.want {
			t.Errorf("%s: a block has %d rows, want %d", c.name, got, c.want)
		}
	}
}

func TestMemoryIsReusedByLifetime(t *testing.T) {
	const bytes = 4 * 400 * 400
	chain := func(link func(s *sketch, x ir.Operand) ir.Operand) *ir.Program {
		return program(func(s *sketch) []ir.Operand {
			x := s.input(400, 400)
			for range 10 {
				x = link(s, x)
			}
			return []ir.Operand{x}
		})
	}
	squares := chain(func(s *sketch, x ir.Operand) ir.Operand { return s.matMul(x, x) })
	if got := Optimize(squares).Arena; got != 2*bytes {
		t.Errorf("a chain of products takes %d bytes; want two matrices, %d", got, 2*bytes)
	}
	shares := chain(func(s *sketch, x ir.Operand) ir.Operand {
		return s.apply(vec.Div, x, s.view(ir.Broadcast, s.sum(x, 0), 400, 400))
	})
	if got := Optimize(shares).Arena; got >= 2*bytes {
		t.Errorf("a chain that can work in place takes %d bytes; want little more than one matrix, %d", got, bytes)
	}
	if got := Literal(shares).Arena; got < 2*bytes {
		t.Errorf("a literal plan takes %d bytes, so it overwrites operands that CheckFinite reads", got)
	}
}
