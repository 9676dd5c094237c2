package main

import (
	"fmt"
	"math"
	"strings"

	"github.com/mmcloughlin/avo/operand"
)

// A value is a vector: a register, or a constant in memory. A mask says yes or no for each of its lanes.
type (
	value = operand.Op
	mask  = operand.Op
)

// A predicate is a comparison, numbered as for VCMPPS. Of these, only unordered is true if an operand is NaN.
type predicate uint64

const (
	equal     predicate = 0x00
	unordered predicate = 0x03
	less      predicate = 0x11
	greater   predicate = 0x1e
)

// A machine is the set of vector operations that the elementwise kernels are written in. Each instruction set
// implements it.
type machine interface {
	// begin opens a function with a Go signature, and end closes it.
	begin(symbol, signature string)
	end()
	// scalar puts the named argument in every lane, and bits puts a constant bit pattern in every lane.
	scalar(name string) value
	bits(pattern uint64) value
	// register loads a constant, so that several instructions can share the load.
	register(a value) value
	// mapLoop emits a loop over the named slices, for the length of the first, in bundles of up to unroll vectors. The
	// last, partial vector runs the same body, so an item's result does not depend on its position.
	mapLoop(slices []string, unroll int, body func(cursor))

	add(a, b value) value
	sub(a, b value) value
	mul(a, b value) value
	div(a, b value) value
	sqrt(a value) value
	floor(a value) value
	ceil(a value) value
	fma(a, b, c value) value    // a·b + c, rounded once
	horner(p, x, c value) value // fma without a copy: it may overwrite p, which must not be a constant
	// max and min return NaN if b is; if only a is, they may return b.
	max(a, b value) value
	min(a, b value) value
	compare(a value, p predicate, b value) mask
	choose(m mask, yes, no value) value
	keep(m mask, yes value) value // choose, with 0 for no
	// anyLane emits loop, and makes the function return whether any lane was true in any mask that loop passed to see.
	anyLane(loop func(see func(mask)))

	// widen converts a vector of float32 to two of float64, and narrow converts them back.
	widen(a value) bundle
	narrow(halves bundle) value

	// These treat lanes as unsigned integers.
	and(a, b value) value
	or(a, b value) value
	xor(a, b value) value
	addBits(a, b value) value
	shiftLeft(a value, n uint64) value
	shiftRight(a value, n uint64) value
}

// A cursor points at one vector in each of a kernel's slices.
type cursor interface {
	load(slice string) value
	store(slice string, v value)
}

// A format is an instruction set's name and a float type.
type format struct {
	isa   string
	size  int              // bytes in a float
	table *strings.Builder // statements that fill a vec.kernels
}

func (f *format) single() bool { return f.size == 4 }

// pick chooses by float type.
func pick[V any](f interface{ single() bool }, single, double V) V {
	if f.single() {
		return single
	}
	return double
}

func (f *format) float() string             { return pick(f, "float32", "float64") }
func (f *format) symbol(name string) string { return f.isa + name + pick(f, "F32", "F64") }
func (f *format) signBit() uint64           { return 1 << (8*f.size - 1) }

func (f *format) bitsOf(x float64) uint64 {
	return pick(f, uint64(math.Float32bits(float32(x))), math.Float64bits(x))
}

// word repeats a lane's pattern to fill eight bytes.
func (f *format) word(pattern uint64) uint64 {
	return pick(f, pattern<<32|pattern&math.MaxUint32, pattern)
}

// set adds k.field = value to the table.
func (f *format) set(field, value string) { fmt.Fprintf(f.table, "k.%s = %s\n", field, value) }

// function returns the symbol and signature of the function that fills a field of the table, such as sum or maps[Exp].
// In the signature T stands for the float type.
func (f *format) function(field, signature string) (string, string) {
	name := strings.NewReplacer("maps[", "", "Blocks[", "Block", "[", "", "]", "").Replace(field)
	symbol := f.symbol(strings.ToUpper(name[:1]) + name[1:])
	f.set(field, symbol)
	return symbol, strings.ReplaceAll(signature, "T", f.float())
}

// A target is a machine together with a format. The formulas are its methods.
type target struct {
	machine
	*format
}

func (t target) kernel(field, signature string) { t.begin(t.function(field, signature)) }
func (t target) constant(x float64) value       { return t.bits(t.bitsOf(x)) }
func (t target) abs(a value) value              { return t.and(a, t.bits(t.signBit()-1)) }
func (t target) sign(a value) value             { return t.and(a, t.bits(t.signBit())) }
func (t target) neg(a value) value              { return t.xor(a, t.bits(t.signBit())) }

// clamp keeps a between two constants, and lets NaN through.
func (t target) clamp(a value, low, high float64) value {
	return t.min(t.register(t.constant(high)), t.max(t.register(t.constant(low)), a))
}

// inDouble emits a formula on float32 values with float64 arithmetic.
func (t target) inDouble(f func(x, y value) value, x, y value) value {
	x, y = t.widen(x), t.widen(y)
	t.size = 8
	result := f(x, y)
	t.size = 4
	return t.narrow(result.(bundle))
}
