package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/gotypes"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// x86 is the machine of AVX2 or AVX-512, built with avo.
type x86 struct {
	*format
	wide        bool   // AVX-512
	width       int    // bytes in a vector
	prefix      string // of the symbols of constants
	constants   map[uint64]operand.Mem
	laneIndices operand.Mem // see ramp
	labels      int
}

type instruction = func(...operand.Op)

func newX86(f *format) *x86 {
	t := &x86{format: f, wide: f.isa == "avx512", width: 32, prefix: f.symbol(""), constants: map[uint64]operand.Mem{}}
	if t.wide {
		t.width = 64
	}
	return t
}

func (t *x86) lanes() int { return t.width / t.size }

func (t *x86) begin(symbol, signature string) {
	build.TEXT(symbol, attr.NOSPLIT, signature)
	build.Pragma("noescape")
	t.labels = 0
}

func (t *x86) kernel(field, signature string) { t.begin(t.function(field, signature)) }

func (*x86) end() {
	build.VZEROUPPER()
	build.RET()
}

// label returns a name that is new in this function.
func (t *x86) label(stem string) string {
	t.labels++
	return fmt.Sprint(stem, t.labels)
}

// unless emits body, and before it a conditional jump past it.
func (t *x86) unless(jump func(operand.Op), body func()) {
	past := t.label("past")
	jump(operand.LabelRef(past))
	body()
	build.Label(past)
}

// countDown emits a loop that runs body while left is at least step, and subtracts step from it each time.
func (t *x86) countDown(left reg.Register, step int, body func()) {
	build.SUBQ(operand.U32(step), left)
	t.unless(build.JL, func() {
		again := t.label("again")
		build.Label(again)
		body()
		build.SUBQ(operand.U32(step), left)
		build.JGE(operand.LabelRef(again))
	})
	build.ADDQ(operand.U32(step), left)
}

func (t *x86) vector() reg.VecVirtual {
	if t.wide {
		return build.ZMM()
	}
	return build.YMM()
}

func (t *x86) bits(pattern uint64) value {
	pattern = t.word(pattern)
	if _, ok := t.constants[pattern]; !ok {
		t.constants[pattern] = build.GLOBL(fmt.Sprintf("%s_%016x", t.prefix, pattern), attr.RODATA|attr.NOPTR)
		for offset := 0; offset < t.width; offset += 8 {
			build.DATA(offset, operand.U64(pattern))
		}
	}
	return t.constants[pattern]
}

func (t *x86) copyOf(x value) reg.VecVirtual {
	v := t.vector()
	build.VMOVUPS(x, v)
	return v
}

func (t *x86) register(x value) value {
	if operand.IsMem(x) {
		return t.copyOf(x)
	}
	return x
}

func (t *x86) broadcast(from operand.Mem) value {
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

func (t *x86) scalar(name string) value { return t.broadcast(argument(build.Param(name))) }

func integer(name string) reg.Register { return build.Load(build.Param(name), build.GP64()) }
func base(slice string) reg.Register   { return build.Load(build.Param(slice).Base(), build.GP64()) }

// stride loads a distance counted in floats, as bytes.
func (t *x86) stride(name string) reg.Register {
	r := integer(name)
	build.SHLQ(operand.Imm(pick[uint64](t, 2, 3)), r)
	return r
}

// binary emits a ∘ b. Go's assembler lists operands last to first.
func (t *x86) binary(single, double instruction, a, b value) value {
	a = t.register(a)
	v := t.vector()
	pick(t, single, double)(b, a, v)
	return v
}

func (t *x86) add(a, b value) value { return t.binary(build.VADDPS, build.VADDPD, a, b) }
func (t *x86) sub(a, b value) value { return t.binary(build.VSUBPS, build.VSUBPD, a, b) }
func (t *x86) mul(a, b value) value { return t.binary(build.VMULPS, build.VMULPD, a, b) }
func (t *x86) div(a, b value) value { return t.binary(build.VDIVPS, build.VDIVPD, a, b) }
func (t *x86) and(a, b value) value { return t.binary(build.VANDPS, build.VANDPD, a, b) }
func (t *x86) or(a, b value) value  { return t.binary(build.VORPS, build.VORPD, a, b) }
func (t *x86) xor(a, b value) value { return t.binary(build.VXORPS, build.VXORPD, a, b) }

func (t *x86) max(a, b value) value { return t.binary(build.VMAXPS, build.VMAXPD, a, b) }
func (t *x86) min(a, b value) value { return t.binary(build.VMINPS, build.VMINPD, a, b) }

func (t *x86) addBits(a, b value) value { return t.binary(build.VPADDD, build.VPADDQ, a, b) }

func (t *x86) shiftLeft(a value, n uint64) value {
	return t.binary(build.VPSLLD, build.VPSLLQ, a, operand.Imm(n))
}

func (t *x86) shiftRight(a value, n uint64) value {
	return t.binary(build.VPSRLD, build.VPSRLQ, a, operand.Imm(n))
}

func (t *x86) sqrt(a value) value {
	v := t.vector()
	pick(t, build.VSQRTPS, build.VSQRTPD)(a, v)
	return v
}

func (t *x86) floor(a value) value { return t.round(a, 0b1001) }
func (t *x86) ceil(a value) value  { return t.round(a, 0b1010) }

// round takes the direction from the low bits of mode. Bit 3 silences the exception for an inexact result.
func (t *x86) round(a value, mode uint64) value {
	v := t.vector()
	if t.wide {
		pick(t, build.VRNDSCALEPS, build.VRNDSCALEPD)(operand.Imm(mode), a, v)
	} else {
		pick(t, build.VROUNDPS, build.VROUNDPD)(operand.Imm(mode), a, v)
	}
	return v
}

func (t *x86) widen(a value) bundle {
	whole, low, high := a.(reg.VecVirtual), t.vector(), t.vector()
	if t.wide {
		build.VEXTRACTF64X4(operand.Imm(1), whole, t.half(high))
	} else {
		build.VEXTRACTF128(operand.Imm(1), whole, t.half(high))
	}
	build.VCVTPS2PD(t.half(whole), low)
	build.VCVTPS2PD(t.half(high), high)
	return bundle{low, high}
}

func (t *x86) narrow(halves bundle) value {
	v, high := t.zeros().(reg.VecVirtual), t.half(t.vector()) // avo would keep an unset upper half alive throughout
	if t.wide {
		build.VCVTPD2PS(halves[0], t.half(v))
		build.VCVTPD2PS(halves[1], high)
		build.VINSERTF64X4(operand.Imm(1), high, v, v)
	} else {
		build.VCVTPD2PSY(halves[0], t.half(v))
		build.VCVTPD2PSY(halves[1], high)
		build.VINSERTF128(operand.Imm(1), high, v, v)
	}
	return v
}

// half is the lower half of a vector.
func (t *x86) half(v reg.VecVirtual) reg.Register {
	if t.wide {
		return v.AsY()
	}
	return v.AsX()
}

func (t *x86) fma(a, b, c value) value { return t.horner(t.copyOf(a), b, c) }

func (t *x86) horner(p, x, c value) value {
	if operand.IsMem(x) {
		pick(t, build.VFMADD132PS, build.VFMADD132PD)(x, t.register(c), p)
	} else {
		pick(t, build.VFMADD213PS, build.VFMADD213PD)(c, x, p)
	}
	return p
}

// accumulate adds a·b to the register sum.
func (t *x86) accumulate(sum, a, b value) {
	pick(t, build.VFMADD231PS, build.VFMADD231PD)(b, a, sum)
}

func (t *x86) zeros() value {
	v := t.vector()
	build.VXORPS(v, v, v)
	return v
}

// compare gives an opmask on AVX-512, and a vector on AVX2.
func (t *x86) compare(a value, p predicate, b value) mask {
	var m mask = t.vector()
	if t.wide {
		m = build.K()
	}
	pick(t, build.VCMPPS, build.VCMPPD)(operand.Imm(uint64(p)), b, t.register(a), m)
	return m
}

func (t *x86) choose(m mask, yes, no value) value {
	no = t.register(no)
	v := t.vector()
	if t.wide {
		pick(t, build.VBLENDMPS, build.VBLENDMPD)(yes, no, m, v)
	} else {
		pick(t, build.VBLENDVPS, build.VBLENDVPD)(m, yes, no, v)
	}
	return v
}

func (t *x86) keep(m mask, yes value) value {
	if !t.wide {
		return t.and(m, yes)
	}
	v := t.vector()
	pick(t, build.VMOVUPS_Z, build.VMOVUPD_Z)(yes, m, v)
	return v
}

func (t *x86) anyLane(loop func(see func(mask))) {
	seen := build.GP32()
	build.XORL(seen, seen)
	loop(func(m mask) {
		lanes := build.GP32()
		if t.wide {
			build.KMOVW(m, lanes)
		} else {
			build.VMOVMSKPS(m, lanes)
		}
		build.ORL(lanes, seen)
	})
	build.TESTL(seen, seen)
	build.SETNE(argument(build.ReturnIndex(0)))
}

func clone(r reg.Register) reg.Register {
	c := build.GP64()
	build.MOVQ(r, c)
	return c
}
