package vec

import (
	"math"
	"unsafe"
)

// plain returns the Go twins of the assembly kernels.
func plain[T Float]() *kernels[T] {
	return &kernels[T]{
		maps: plainMaps[T](),
		fill: func(dst []T, a T) {
			for i := range dst {
				dst[i] = a
			}
		},
		affine: func(dst, x []T, a, b T) {
			for i := range dst {
				dst[i] = a*x[i] + b
			}
		},
		expAffine: func(dst, x []T, a, b T) {
			for i := range dst {
				dst[i] = T(exp[T](float64(a*x[i] + b)))
			}
		},
		addScaled: func(dst, x []T, a T) {
			for i := range dst {
				dst[i] += a * x[i]
			}
		},
		addSquare: func(sum, x []T, centre, weight T) {
			for i, v := range x {
				sum[i] += weight * ((v - centre) * (v - centre))
			}
		},
		distances: func(dst, products, norms []T, norm T) {
			for i := range dst {
				dst[i] = max(0, norms[i]+norm+products[i])
			}
		},
		addExps:      [...]func(sum, slope, x []T, a T){plainExps[T](0), plainExps[T](1), plainExps[T](2), plainExps[T](3)},
		indicesAbove: indicesAbove[T],
		prefetch:     func(*byte, int) {},
		copyPlanes: func(dst, x *T, dstStride, xStride, dstGap, xGap, planes, rows, cols int) {
			for p := range planes {
				for i := range rows {
					copy(unsafe.Slice(ahead(dst, p*dstGap+i*dstStride), cols), unsafe.Slice(ahead(x, p*xGap+i*xStride), cols))
				}
			}
		},
		addRows:   byRow(func(dst, x *T, n int) { AddScaled(unsafe.Slice(dst, n), unsafe.Slice(x, n), 1) }),
		fillRows:  byRow(func(dst, x *T, n int) { Fill(unsafe.Slice(dst, n), *x) }),
		rowSums:   byRow(func(dst, x *T, n int) { *dst = T(Sum(unsafe.Slice(x, n))) }),
		rowMaxima: byRow(func(dst, x *T, n int) { *dst = Max(unsafe.Slice(x, n)) }),
		scaleRows: func(dst, x, scales *T, dstStride, xStride, rows, cols int) {
			for i, a := range unsafe.Slice(scales, rows) {
				Affine(unsafe.Slice(ahead(dst, i*dstStride), cols), unsafe.Slice(ahead(x, i*xStride), cols), a, 0)
			}
		},
		mulAdd: plainMulAdd[T],
		choose: plainChoose[T],
		adam:   plainAdaptive[T](false),
		acclip: plainAdaptive[T](true),
		sum: func(x []T) T {
			var total float64
			for _, v := range x {
				total += float64(v)
			}
			return T(total)
		},
		dot: func(x, y []T) T {
			var total float64
			for i, v := range x {
				total += float64(v) * float64(y[i])
			}
			return T(total)
		},
		excess: func(x, y []T) T {
			var total float64
			for i, v := range x {
				total += float64(max(0, v-y[i]))
			}
			return T(total)
		},
		above: func(x, y []T) (count T) {
			for i, v := range x {
				if v > y[i] || math.IsNaN(float64(v)) || math.IsNaN(float64(y[i])) {
					count++
				}
			}
			return count
		},
		max: func(x []T) T {
			largest := T(math.Inf(-1))
			for _, v := range x {
				largest = max(largest, v)
			}
			return largest
		},
		strips: [...]stripKernel[T]{1: plainStrips[T](1), 2: plainStrips[T](2), maxTileRows: nil}, tileRows: 2, tileCols: 4,
		transpose: func(dst, src []T, dstStride, _, squares int) {
			for j, v := range src[:squares] {
				dst[j*dstStride] = v
			}
		},
		square: 1,
		widen:  func(_ []T, src []float32) int { return len(src) },
	}
}

func plainMaps[T Float]() [funcs]func(dst, x, y []T) {
	unary := func(f func(x float64) float64) func(dst, x, _ []T) {
		return func(dst, x, _ []T) {
			for i := range dst {
				dst[i] = T(f(float64(x[i])))
			}
		}
	}
	binary := func(f func(x, y T) T) func(dst, x, y []T) {
		return func(dst, x, y []T) {
			for i := range dst {
				dst[i] = f(x[i], y[i])
			}
		}
	}
	when := func(condition bool, x T) T {
		if condition {
			return x
		}
		return 0
	}
	return [funcs]func(dst, x, y []T){
		Exp:      unary(exp[T]),
		Log:      unary(log),
		Sqrt:     unary(math.Sqrt),
		ReLU:     unary(func(x float64) float64 { return max(x, 0) }),
		Sigmoid:  unary(func(x float64) float64 { return exp[T](min(x, 0)) / (1 + math.Exp(-math.Abs(x))) }),
		Softplus: unary(func(x float64) float64 { return max(x, 0) + math.Log1p(exp[T](-math.Abs(x))) }),
		Tanh:     unary(math.Tanh),
		Log1p:    unary(math.Log1p),
		Expm1:    unary(math.Expm1),
		Sin:      unary(math.Sin),
		Cos:      unary(math.Cos),
		Erf:      unary(math.Erf),
		Floor:    unary(math.Floor),
		Ceil:     unary(math.Ceil),
		Pow:      binary(func(x, y T) T { return T(pow(float64(x), float64(y))) }),
		Add:      binary(func(x, y T) T { return x + y }),
		Sub:      binary(func(x, y T) T { return x - y }),
		Mul:      binary(func(x, y T) T { return x * y }),
		Div:      binary(func(x, y T) T { return x / y }),
		Maximum:  binary(func(x, y T) T { return max(x, y) }),
		Minimum:  binary(func(x, y T) T { return min(x, y) }),
		Greater:  binary(func(x, y T) T { return when(x > y, 1) }),
		Equal:    binary(func(x, y T) T { return when(x == y, 1) }),
		Gate:     binary(func(x, y T) T { return when(y > 0, x) }),
	}
}

// exp is math.Exp without subnormal results. On amd64 math.Exp overflows a little early, so for the largest x it
// squares exp(x/2).
func exp[T Float](x float64) float64 {
	if x > 709 {
		half := math.Exp(x / 2)
		return half * half
	}
	return flush[T](math.Exp(x))
}

// log is math.Log with a fix for subnormal arguments, which math.Log gets wrong on amd64.
func log(x float64) float64 {
	if x < 0x1p-1022 {
		return math.Log(x*0x1p54) - 54*math.Ln2
	}
	return math.Log(x)
}

// pow is math.Pow with a fix for subnormal x, where math.Pow relies on math.Log; see log. For |y| ≥ 2 such a power is
// out of range anyway.
func pow(x, y float64) float64 {
	if 0 < x && x < 0x1p-1022 && math.Abs(y) < 2 {
		return math.Pow(x*0x1p64, y) * math.Exp2(-64*y)
	}
	return math.Pow(x, y)
}

// flush returns zero for what would be subnormal in T.
func flush[T Float](x float64) float64 {
	a := math.Abs(x)
	if a < 0x1p-1022 || single[T]() && a < 0x1p-126 {
		return 0
	}
	return x
}

func plainAdaptive[T Float](clipped bool) func(x, grad, m, v []T, mix1, mix2, step, scale, floor, margin T) {
	return func(x, grad, m, v []T, mix1, mix2, step, scale, floor, margin T) {
		for i, g := range grad {
			m[i] = T(flush[T](float64(m[i] + mix1*(g-m[i]))))
			v[i] = T(flush[T](float64(v[i] + mix2*(g*g-v[i]))))
			u, root := m[i], T(math.Sqrt(float64(v[i])))
			if clipped {
				u *= min(root/(max(u, -u)+margin), 1)
			}
			x[i] += step * (u / (scale*root + floor))
		}
	}
}

func plainExps[T Float](doublings int) func(sum, slope, x []T, a T) {
	return func(sum, slope, x []T, a T) {
		for i := range sum {
			e, factor := exp[T](float64(a*x[i])), a
			for range doublings + 1 {
				sum[i] += T(e)
				slope[i] += factor * T(e)
				e, factor = flush[T](e*e), 2*factor
			}
		}
	}
}

// ahead points n items past p.
func ahead[T Float](p *T, n int) *T {
	return (*T)(unsafe.Add(unsafe.Pointer(p), n*int(unsafe.Sizeof(*p))))
}

func byRow[T Float](f func(dst, x *T, cols int)) func(dst, x *T, dstStride, xStride, rows, cols int) {
	return func(dst, x *T, dstStride, xStride, rows, cols int) {
		for i := range rows {
			f(ahead(dst, i*dstStride), ahead(x, i*xStride), cols)
		}
	}
}

// plainStrips returns the Go stripKernel. Its tiles are 2×4, which is as many sums as stay in registers. A smaller tile
// computes its last row or column several times.
func plainStrips[T Float](height int) stripKernel[T] {
	return func(c, a, b *T, cStride, aRow, aStep, bStep, bPanel, strips, cols, depth int, alpha T, add bool) {
		for i := 0; i < strips*height; i += height {
			upper, lower := ahead(a, i*aRow), ahead(a, (i+height-1)*aRow)
			for j := 0; j < cols; j += 4 {
				var s0, s1, s2, s3, t0, t1, t2, t3 T
				last := min(3, cols-j-1)
				panel, second, third := ahead(b, j/4*bPanel), min(1, last), min(2, last)
				for k := range depth {
					x, y, row := *ahead(upper, k*aStep), *ahead(lower, k*aStep), ahead(panel, k*bStep)
					b0, b1, b2, b3 := *row, *ahead(row, second), *ahead(row, third), *ahead(row, last)
					s0, s1, s2, s3 = s0+x*b0, s1+x*b1, s2+x*b2, s3+x*b3
					t0, t1, t2, t3 = t0+y*b0, t1+y*b1, t2+y*b2, t3+y*b3
				}
				sums := [2][4]T{{s0, s1, s2, s3}, {t0, t1, t2, t3}}
				for r := range height {
					row := unsafe.Slice(ahead(c, (i+r)*cStride+j), last+1)
					if !add {
						clear(row)
					}
					for n := range row {
						row[n] += alpha * sums[r][n]
					}
				}
			}
		}
	}
}
