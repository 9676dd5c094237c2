// Package vec holds the vector kernels: elementwise functions, reductions, the
// matrix product and the optimiser updates, on plain slices.
//
// Each kernel exists as AVX-512 and AVX2 assembly, and most as NEON too, written by the generator in asmgen. Each also
// has a "twin", a version in plain Go. The best set that the processor supports is chosen at start; the build tag noasm
// leaves only the twins. Nothing here allocates once its pools of scratch memory have filled. A length mismatch is a
// bug in the caller, and panics.
package vec

import "unsafe"

//go:generate go run -C asmgen . -isa avx2 -pkg vec -out ../avx2_amd64.s -stubs ../avx2_amd64.go
//go:generate go run -C asmgen . -isa avx512 -pkg vec -out ../avx512_amd64.s -stubs ../avx512_amd64.go
//go:generate go run -C asmgen . -isa neon -out ../neon_arm64.s -stubs ../neon_arm64.go

// Float is an element type.
type Float interface{ float32 | float64 }

// kernels is one implementation of every kernel. The first slice sets the
// length; the callers in this package check the others against it.
type kernels[T Float] struct {
	maps      [funcs]func(dst, x, y []T)
	fill      func(dst []T, a T)
	affine    func(dst, x []T, a, b T)
	expAffine func(dst, x []T, a, b T)
	addScaled func(dst, x []T, a T)
	addSquare func(sum, x []T, centre, weight T)
	distances func(dst, products, norms []T, norm T)
	addExps   [MaxDoublings + 1]func(sum, slope, x []T, a T) // by doublings

	mulAdd, choose func(dst, x, y, z []T)
	// The block kernels are indexed by their Columns. Any may be nil.
	mapBlocks                  [funcs][4]BlockKernel[T]
	mulAddBlocks, selectBlocks [8]BlockKernel[T]

	adam, acclip func(x, grad, m, v []T, mix1, mix2, step, scale, floor, margin T)

	sum, max           func(x []T) T
	dot, excess, above func(x, y []T) T
	indicesAbove       func(dst []int32, x, y []T) int

	// These take rows×cols matrices, except that x is a single column in fillRows, and dst is one in rowSums and
	// rowMaxima.
	addRows, fillRows, rowSums, rowMaxima func(dst, x *T, dstStride, xStride, rows, cols int)
	scaleRows                             func(dst, x, scales *T, dstStride, xStride, rows, cols int)

	copyPlanes func(dst, x *T, dstStride, xStride, dstGap, xGap, planes, rows, cols int)

	// prefetch does nothing in plain Go.
	prefetch func(x *byte, lines int)

	// strips holds the product's kernel for some heights: 1, tileRows, and a few between.
	strips             [maxTileRows + 1]stripKernel[T]
	tileRows, tileCols int
	// walks holds a kernel for the same heights, or for none.
	walks [maxTileRows + 1]walkKernel[T]
	// pack copies whole panels of b, gap apart. It may be nil.
	pack func(dst, b *T, gap, bStride, depth, panels int)

	// transpose transposes a row of blocks, each square×square items, into a column of blocks.
	transpose func(dst, src []T, dstStride, srcStride, squares int)
	square    int

	// widen converts most of src, and returns how many items it leaves at the end.
	widen func(dst []T, src []float32) int
}

// A stripKernel computes alpha·a·b for the given number of strips of c, each cols wide and as high as the kernel's
// tile. It adds the result to c if add is set, and stores it otherwise. Item (i, k) of a is at i·aRow + k·aStep. b
// comes in panels, tileCols wide and bPanel apart, whose rows are bStep apart.
type stripKernel[T Float] = func(c, a, b *T, cStride, aRow, aStep, bStep, bPanel, strips, cols, depth int, alpha T, add bool)

const maxTileRows = 12

// An instructionSet is the kernels of one kind of processor.
type instructionSet struct {
	name string
	f32  *kernels[float32]
	f64  *kernels[float64]
}

// newSet starts from the plain twins, and lets f32 and f64 replace those that the instruction set has in assembly.
func newSet(name string, f32 func(*kernels[float32]), f64 func(*kernels[float64])) instructionSet {
	s := instructionSet{name, plain[float32](), plain[float64]()}
	f32(s.f32)
	f64(s.f64)
	return s
}

var (
	supported = append(assembly(), instructionSet{"go", plain[float32](), plain[float64]()})
	active    instructionSet
)

// Some kernels call others, through active, so it cannot be set where it is declared.
func init() { active = supported[0] }

// InstructionSet names the kernels in use: "avx512", "avx2", "neon" or "go".
func InstructionSet() string { return active.name }

func sizeOf[T Float]() int { return int(unsafe.Sizeof(T(0))) }

func single[T Float]() bool { return sizeOf[T]() == 4 }

func kernelsOf[T Float]() *kernels[T] {
	if single[T]() {
		return (*kernels[T])(unsafe.Pointer(active.f32))
	}
	return (*kernels[T])(unsafe.Pointer(active.f64))
}

func sameLength[T Float](x []T, others ...[]T) {
	for _, y := range others {
		if len(y) != len(x) {
			panic("vec: slices differ in length")
		}
	}
}
