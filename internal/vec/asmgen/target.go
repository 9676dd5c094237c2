package main

import (
	"fmt"
	"math"
	"strings"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/gotypes"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// A target is an instruction set and a float type.
type target struct {
	isa         string
	wide        bool // AVX-512
	size        int  // bytes in a float
	width       int  // bytes in a vector
	constants   map[uint64]operand.Mem
	laneIndices operand.Mem     // see ramp
	table       strings.Builder // the fields of this target's vec.kernels
}

// A value is a vector: a register, or a constant in memory.
type value = operand.Op

type instruction = func(...operand.Op)

func newTarget(isa string, size int) *target {
	t := &target{isa: isa, wide: isa == "avx512", size: size, width: 32, constants: map[uint64]operand.Mem{}}
	if t.wide {
		t.width = 64
	}
	return t
}

// pick chooses by float type.
func pick[V any](t *target, single, double V) V {
	if t.size == 4 {
		return single
	}
	return double
}

func (t *target) float() string { return pick(t, "float32", "float64") }
func (t *target) lanes() int    { return t.width / t.size }

func (t *target) symbol(name string) string {
	return t.isa + name + pick(t, "F32", "F64")
}

// begin opens a function. In its signature T stands for the float type.
func (t *target) begin(name, signature string) {
	build.TEXT(t.symbol(name), attr.NOSPLIT, strings.ReplaceAll(signature, "T", t.float()))
	build.Pragma("noescape")
}

// enrol enters a function in the table, under key.
func (t *target) enrol(key, name string) { fmt.Fprintf(&t.table, "%s: %s,\n", key, t.symbol(name)) }

// kernel opens a function that fills the table's field of the same name.
func (t *target) kernel(field, signature string) {
	name := strings.ToUpper(field[:1]) + field[1:]
	t.begin(name, signature)
	t.enrol(field, name)
}

func end() {
	build.VZEROUPPER()
	build.RET()
}

func (t *target) vector() reg.VecVirtual {
	if t.wide {
		return build.ZMM()
	}
	return build.YMM()
}

// bits is a constant with the given bit pattern in every lane.
func (t *target) bits(pattern uint64) value {
	if t.size == 4 {
		pattern = pattern<<32 | pattern&math.MaxUint32
	}
	if _, ok := t.constants[pattern]; !ok {
		t.constants[pattern] = build.GLOBL(fmt.Sprintf("%s_%016x", t.symbol(""), pattern), attr.RODATA|attr.NOPTR)
		for offset := 0; offset < t.width; offset += 8 {
			build.DATA(offset, operand.U64(pattern))
		}
	}
	return t.constants[pattern]
}

func (t *target) bitsOf(x float64) uint64 {
	return pick(t, uint64(math.Float32bits(float32(x))), math.Float64bits(x))
}

func (t *target) constant(x float64) value { return t.bits(t.bitsOf(x)) }

func (t *target) copyOf(x value) reg.VecVirtual {
	v := t.vector()
	build.VMOVUPS(x, v)
	return v
}

func (t *target) register(x value) value {
	if operand.IsMem(x) {
		return t.copyOf(x)
	}
	return x
}

func (t *target) broadcast(from operand.Mem) value {
	v := t.vector()
	pick(t, build.VBROADCASTSS, build.VBROADCASTSD)(from, v)
	return v
}

// argument returns the address of a function's argument or result.
func argument(component gotypes.Component) operand.Mem {
	resolved, err := component.Resolve()
	if err != nil {
		panic(err)
	}
	return resolved.Addr
}

func (t *target) scalar(name string) value { return t.broadcast(argument(build.Param(name))) }

func integer(name string) reg.Register { return build.Load(build.Param(name), build.GP64()) }
func base(slice string) reg.Register   { return build.Load(build.Param(slice).Base(), build.GP64()) }

// stride loads a distance counted in floats, as bytes.
func (t *target) stride(name string) reg.Register {
	r := integer(name)
	build.SHLQ(operand.Imm(pick[uint64](t, 2, 3)), r)
	return r
}

// binary emits a ∘ b. Go's assembler lists operands last to first.
func (t *target) binary(single, double instruction, a, b value) value {
	a = t.register(a)
	v := t.vector()
	pick(t, single, double)(b, a, v)
	return v
}

func (t *target) add(a, b value) value { return t.binary(build.VADDPS, build.VADDPD, a, b) }
func (t *target) sub(a, b value) value { return t.binary(build.VSUBPS, build.VSUBPD, a, b) }
func (t *target) mul(a, b value) value { return t.binary(build.VMULPS, build.VMULPD, a, b) }
func (t *target) div(a, b value) value { return t.binary(build.VDIVPS, build.VDIVPD, a, b) }
func (t *target) and(a, b value) value { return t.binary(build.VANDPS, build.VANDPD, a, b) }
func (t *target) or(a, b value) value  { return t.binary(build.VORPS, build.VORPD, a, b) }

// max and min return b if either operand is NaN.
func (t *target) max(a, b value) value { return t.binary(build.VMAXPS, build.VMAXPD, a, b) }
func (t *target) min(a, b value) value { return t.binary(build.VMINPS, build.VMINPD, a, b) }

// addBits, shiftLeft and shiftRight treat lanes as unsigned integers.
func (t *target) addBits(a, b value) value { return t.binary(build.VPADDD, build.VPADDQ, a, b) }

func (t *target) shiftLeft(a value, n uint64) value {
	return t.binary(build.VPSLLD, build.VPSLLQ, a, operand.Imm(n))
}

func (t *target) shiftRight(a value, n uint64) value {
	return t.binary(build.VPSRLD, build.VPSRLQ, a, operand.Imm(n))
}

func (t *target) signBit() uint64   { return 1 << (8*t.size - 1) }
func (t *target) abs(a value) value { return t.and(a, t.bits(t.signBit()-1)) }

func (t *target) sqrt(a value) value {
	v := t.vector()
	pick(t, build.VSQRTPS, build.VSQRTPD)(a, v)
	return v
}

// fma is a·b + c, rounded once.
func (t *target) fma(a, b, c value) value {
	v := t.copyOf(a)
	if operand.IsMem(b) {
		pick(t, build.VFMADD132PS, build.VFMADD132PD)(b, t.register(c), v)
	} else {
		pick(t, build.VFMADD213PS, build.VFMADD213PD)(c, b, v)
	}
	return v
}

// accumulate adds a·b to the register sum.
func (t *target) accumulate(sum, a, b value) {
	pick(t, build.VFMADD231PS, build.VFMADD231PD)(b, a, sum)
}

func (t *target) zeros() value {
	v := t.vector()
	build.VXORPS(v, v, v)
	return v
}

// A predicate is a comparison of VCMPPS. Only unordered holds for NaN.
type predicate uint64

const (
	equal     predicate = 0x00
	unordered predicate = 0x03
	less      predicate = 0x11
	greater   predicate = 0x1e
)

// A mask says yes or no for each lane: an opmask on AVX-512, a vector on AVX2.
type mask operand.Op

func (t *target) compare(a value, p predicate, b value) mask {
	var m mask = t.vector()
	if t.wide {
		m = build.K()
	}
	pick(t, build.VCMPPS, build.VCMPPD)(operand.Imm(uint64(p)), b, t.register(a), m)
	return m
}

func (t *target) choose(m mask, yes, no value) value {
	no = t.register(no)
	v := t.vector()
	if t.wide {
		pick(t, build.VBLENDMPS, build.VBLENDMPD)(yes, no, m, v)
	} else {
		pick(t, build.VBLENDVPS, build.VBLENDVPD)(m, yes, no, v)
	}
	return v
}
