package vec

import (
	"math"
	"slices"
	"testing"
)

func TestBlockKernels(t *testing.T) { everywhere(t, testBlocks[float32], testBlocks[float64]) }

func testBlocks[T Float](t *testing.T) {
	rng := seeded()
	check := func(name string, kernel BlockKernel[T], columns Columns, want func(x, y, z float64) float64) {
		for _, cols := range []int{1, 3, 8, 21, 64, 83, 600} {
			rows := 1 + rng.IntN(4)
			dst, in := view[T](t, rng, rows, cols, false), [3]Matrix[T]{}
			for i := range in {
				in[i] = view[T](t, rng, rows, cols, false)
				in[i].Data[0] = 0.5 // so that some items tie
			}
			before := slices.Clone(dst.Data)
			kernel(&dst.Data[0], &in[0].Data[0], &in[1].Data[0], &in[2].Data[0], dst.stride, in[0].stride, in[1].stride, in[2].stride, rows, cols)
			for at, got := range dst.Data {
				w := float64(before[at]) // what lies between the rows stays
				if i, j := at/dst.stride, at%dst.stride; j < cols {
					item := func(k int) float64 { return in[k].at(i, j*int(1-columns>>k&1)) }
					w = want(item(0), item(1), item(2))
				}
				if !near[T](float64(got), w, 4+math.Abs(w)) && !(math.IsNaN(w) && math.IsNaN(float64(got))) {
					t.Fatalf("%s with columns %03b, %d×%d: item %d is %g, want %g", name, columns, rows, cols, at, got, w)
				}
			}
		}
	}
	for columns := range Columns(8) {
		check("MulAdd", MulAddBlock[T](columns), columns, func(x, y, z float64) float64 { return x*y + z })
		check("Select", SelectBlock[T](columns), columns, func(x, y, z float64) float64 { return indicator(x > 0)*y + indicator(x <= 0)*z })
		for f := range funcs {
			if columns < 2 || columns < 4 && f >= Add {
				check(f.String(), MapBlock[T](f, columns), columns, func(x, y, _ float64) float64 { return formulas[f](x, y) })
			}
		}
	}
	check("ExpAffine", ExpAffineBlock[T](), 6, func(x, _, _ float64) float64 { return math.Exp(0.5*x + 0.5) }) // y and z start with 0.5
}

func TestWalkProduct(t *testing.T) { everywhere(t, testWalkProduct[float32], testWalkProduct[float64]) }

func testWalkProduct[T Float](t *testing.T) {
	rng := seeded()
	for range 100 {
		rows, cols, aRow, terms := 1+rng.IntN(27), 1+rng.IntN(150), rng.IntN(5), make([][2]int, 1+rng.IntN(140))
		for k := range terms {
			terms[k] = [2]int{rng.IntN(50), rng.IntN(50)}
		}
		a, b, c := fenced[T](t, rng, 50+rows*aRow), fenced[T](t, rng, 50+cols), view[T](t, rng, rows, cols, false)
		WalkProduct(c, a, aRow, b, NewWalk[T](terms))
		for at := range rows * cols {
			i, j, want := at/cols, at%cols, 0.0
			for _, term := range terms {
				want += float64(a[term[0]+i*aRow]) * float64(b[term[1]+j])
			}
			if !near[T](c.at(i, j), want, float64(len(terms)+4)) {
				t.Fatalf("%d×%d with %d terms: item (%d, %d) is %g, want %g", rows, cols, len(terms), i, j, c.at(i, j), want)
			}
		}
	}
}

func TestCopyPlanes(t *testing.T) { everywhere(t, testCopyPlanes[float32], testCopyPlanes[float64]) }

func testCopyPlanes[T Float](t *testing.T) {
	const planes, rows = 3, 2
	rng := seeded()
	for cols := 1; cols < 70; cols++ {
		dst, src := Planes[T]{fenced[T](t, rng, 8*cols+9), 3*cols + 2, cols + 1}, Planes[T]{fenced[T](t, rng, planes*rows*cols), rows * cols, cols}
		want := slices.Clone(dst.Data)
		for row := range planes * rows {
			copy(want[row/rows*dst.Gap+row%rows*dst.Stride:][:cols], src.Data[row*cols:])
		}
		CopyPlanes(dst, src, planes, rows, cols)
		if !slices.Equal(dst.Data, want) {
			t.Fatalf("rows of %d: got %v, want %v", cols, dst.Data, want)
		}
	}
}
