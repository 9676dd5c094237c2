// Package vec holds the vector kernels: elementwise functions, reductions, the
// matrix product and the optimiser updates, on plain slices.
//
// Each kernel exists as AVX-512 and AVX2 assembly, written by the generator in
// asmgen, and as a plain Go twin. The best that the processor supports is chosen
// at start; the build tag noasm leaves only the twins. Nothing here allocates
// once warm. A length mismatch is a bug in the caller, and panics.
package vec

import "unsafe"

//go:generate go run -C asmgen . -isa avx2 -pkg vec -out ../avx2_amd64.s -stubs ../avx2_amd64.go
//go:generate go run -C asmgen . -isa avx512 -pkg vec -out ../avx512_amd64.s -stubs ../avx512_amd64.go

// Float is an element type.
type Float interface{ float32 | float64 }

// kernels is one implementation of every kernel. The first slice sets the
// length; the callers in this package check the others against it.
type kernels[T Float] struct {
	maps      [funcs]func(dst, x, y []T)
	fill      func(dst []T, a T)
	affine    func(dst, x []T, a, b T)
	addScaled func(dst, x []T, a T)
	addExp    func(sum, slope, x []T, a T)

	adam, acclip func(x, grad, m, v []T, mix1, mix2, step, scale, floor, margin T)

	sum, max func(x []T) T
	dot      func(x, y []T) T

	// tile sets, or adds to, the rows×cols corner of c: alpha·a·b. It reads
	// tileRows×depth values of a, and b packed as depth×tileCols.
	tile               func(c, a, b []T, cStride, aStride, rows, cols, depth int, alpha T, add bool)
	tileRows, tileCols int

	// transpose copies a row of squares, each square×square, to a column of them.
	transpose func(dst, src []T, dstStride, srcStride, squares int)
	square    int
}

// An instructionSet is the kernels of one kind of processor.
type instructionSet struct {
	name string
	f32  *kernels[float32]
	f64  *kernels[float64]
}

var (
	supported = append(assembly(), instructionSet{"go", plain[float32](), plain[float64]()})
	active    = supported[0]
)

// InstructionSet names the kernels in use: "avx512", "avx2" or "go".
func InstructionSet() string { return active.name }

func single[T Float]() bool { return unsafe.Sizeof(T(0)) == 4 }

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
