package main

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/types"
	"maps"
	"slices"
	"strings"
)

// neon is the machine of arm64, which avo does not support. Go's assembler also lacks most of its vector arithmetic, so
// those instructions are emitted as raw 32-bit words.
type neon struct {
	*format
	text, stubs *strings.Builder
	arguments   map[string]int // offsets in the frame

	code      []line // of the open function, until its registers are assigned
	constants map[uint64]*register
	labels    int
}

// A register is a virtual vector register. It gets its hardware number when its function ends.
type register struct {
	number   int
	pinned   bool // it is set before any loop, and lives to the end
	constant bool // it is pinned only while there is room
}

func (r *register) Asm() string { return fmt.Sprint("V", r.number) }

// A line is an instruction, which writes the first of its registers if it writes any.
type line struct {
	registers []*register
	text      func(numbers []int) string
}

func (t *neon) lanes() int          { return 16 / t.size }
func (t *neon) arrangement() string { return pick(t, "S4", "D2") }

// emit adds an instruction in which #0, #1, … stand for the numbers of the values.
func (t *neon) emit(text string, values ...value) {
	t.emitWith(func(numbers []int) string { return withNumbers(text, numbers) }, values...)
}

func withNumbers(text string, numbers []int) string {
	for i, n := range numbers {
		text = strings.ReplaceAll(text, fmt.Sprint("#", i), fmt.Sprint(n))
	}
	return text
}

func (t *neon) emitWith(text func(numbers []int) string, values ...value) {
	l := line{text: text}
	for _, v := range values {
		l.registers = append(l.registers, v.(*register))
	}
	t.code = append(t.code, l)
}

func (t *neon) emitf(format string, args ...any) { t.emit(fmt.Sprintf(format, args...)) }

func (t *neon) label() string {
	t.labels++
	return fmt.Sprint("label", t.labels)
}

// argument is the place of a scalar or pointer, or of a part of a slice: x_base or x_len.
func (t *neon) argument(name string) string { return fmt.Sprintf("%s+%d(FP)", name, t.arguments[name]) }

func (t *neon) begin(symbol, signature string) {
	parsed, err := parser.ParseExpr(signature)
	if err != nil {
		panic(err)
	}
	t.arguments, t.constants, t.code, t.labels = map[string]int{}, map[uint64]*register{}, nil, 0
	offset := 0
	for _, field := range parsed.(*ast.FuncType).Params.List {
		for _, name := range field.Names {
			kind := types.ExprString(field.Type)
			switch {
			case kind[0] == '[':
				t.arguments[name.Name+"_base"], t.arguments[name.Name+"_len"], offset = offset, offset+8, offset+24
			case kind == "bool":
				t.arguments[name.Name], offset = offset, offset+1
			case kind == t.float():
				t.arguments[name.Name], offset = offset, offset+t.size
			default:
				t.arguments[name.Name], offset = offset, offset+8
			}
		}
	}
	if parsed.(*ast.FuncType).Results != nil { // the bool of anyLane
		t.arguments["ret"], offset = offset, offset+1
	}
	fmt.Fprintf(t.stubs, "\n//go:noescape\nfunc %s%s\n", symbol, strings.TrimPrefix(signature, "func"))
	fmt.Fprintf(t.text, "\nTEXT ·%s(SB), NOSPLIT, $0-%d\n", symbol, offset)
}

// end allocates the registers and writes the function out. Two registers share a number only if their live ranges do
// not overlap.
func (t *neon) end() {
	free := make([]int, 32)
	for i := range free {
		free[i] = i
	}
	for t.mostAlive() > len(free) {
		t.unpin()
	}
	last := t.lastLines()
	numbered := map[*register]bool{}
	for i, l := range t.code {
		var numbers []int
		for _, r := range l.registers {
			if !numbered[r] {
				r.number, free, numbered[r] = free[0], free[1:], true
			}
			numbers = append(numbers, r.number)
		}
		for _, r := range l.registers {
			if last[r] == i && !r.pinned && !slices.Contains(free, r.number) {
				free = append(free, r.number)
			}
		}
		text := l.text(numbers)
		if strings.HasSuffix(text, ":") {
			fmt.Fprintf(t.text, "\n%s\n", text)
		} else {
			fmt.Fprintf(t.text, "\t%s\n", strings.ReplaceAll(text, "\n", "\n\t"))
		}
	}
	t.text.WriteString("\tRET\n")
}

// lastLines returns where each register is last used.
func (t *neon) lastLines() map[*register]int {
	last := map[*register]int{}
	for i, l := range t.code {
		for _, r := range l.registers {
			last[r] = i
		}
	}
	return last
}

// mostAlive counts the registers that the open function needs at once.
func (t *neon) mostAlive() (most int) {
	last, alive := t.lastLines(), map[*register]bool{}
	for i, l := range t.code {
		for _, r := range l.registers {
			alive[r] = true
		}
		most = max(most, len(alive))
		maps.DeleteFunc(alive, func(r *register, _ bool) bool { return last[r] == i && !r.pinned })
	}
	return most
}

// unpin frees the register of one constant, which is then reloaded at each use. It panics if no pinned constant is
// left.
func (t *neon) unpin() {
	at := slices.IndexFunc(t.code, func(l line) bool { return len(l.registers) > 0 && l.registers[0].constant })
	load := t.code[at]
	old := slices.Delete(t.code, at, at+1)
	t.code = nil
	for _, l := range old {
		for i, r := range l.registers {
			if r == load.registers[0] {
				l.registers[i] = new(register)
				t.emitWith(load.text, l.registers[i])
			}
		}
		t.code = append(t.code, l)
	}
}

// pin sets a register from the bits in R0, at the top of the function.
func (t *neon) pin(load, arrangement string) *register {
	r, rest := &register{pinned: true}, t.code
	t.code = nil
	t.emit(load+", R0\nVDUP R0, V#0."+arrangement, r)
	t.code = append(t.code, rest...)
	return r
}

func (t *neon) scalar(name string) value {
	return t.pin(pick(t, "MOVWU ", "MOVD ")+t.argument(name), t.arrangement())
}

func (t *neon) bits(pattern uint64) value {
	pattern = t.word(pattern)
	if t.constants[pattern] == nil {
		t.constants[pattern] = t.pin(fmt.Sprintf("MOVD $%#x", pattern), "D2")
		t.constants[pattern].constant = true
	}
	return t.constants[pattern]
}

func (*neon) register(a value) value { return a }

// encode adds a floating-point vector instruction. word is its encoding for float32, with all register numbers 0.
func (t *neon) encode(name string, word uint32, values ...value) {
	var operands []string
	for i := range values {
		operands = append(operands, fmt.Sprintf("v#%d.%s", i, pick(t, "4s", "2d")))
	}
	t.emitWord(name+" "+strings.Join(operands, ", "), word|pick[uint32](t, 0, 1<<22), values...)
}

// emitWord adds an instruction as a raw word. word is its encoding with all register numbers 0, and text becomes a
// comment beside it.
func (t *neon) emitWord(text string, word uint32, values ...value) {
	t.emitWith(func(numbers []int) string {
		bits := word
		for i, n := range numbers {
			bits |= uint32(n) << [...]int{0, 5, 16}[i]
		}
		return fmt.Sprintf("WORD $%#x // %s", bits, withNumbers(text, numbers))
	}, values...)
}

func (t *neon) encoded(name string, word uint32, operands ...value) value {
	r := new(register)
	t.encode(name, word, append([]value{r}, operands...)...)
	return r
}

// native adds an instruction that the assembler knows. In it #0 is the result.
func (t *neon) native(text string, operands ...value) value {
	r := new(register)
	t.emit(strings.ReplaceAll(text, ".T", "."+t.arrangement()), append([]value{r}, operands...)...)
	return r
}

func (t *neon) add(a, b value) value     { return t.encoded("fadd", 0x4e20d400, a, b) }
func (t *neon) sub(a, b value) value     { return t.encoded("fsub", 0x4ea0d400, a, b) }
func (t *neon) mul(a, b value) value     { return t.encoded("fmul", 0x6e20dc00, a, b) }
func (t *neon) div(a, b value) value     { return t.encoded("fdiv", 0x6e20fc00, a, b) }
func (t *neon) max(a, b value) value     { return t.encoded("fmax", 0x4e20f400, a, b) }
func (t *neon) min(a, b value) value     { return t.encoded("fmin", 0x4ea0f400, a, b) }
func (t *neon) sqrt(a value) value       { return t.encoded("fsqrt", 0x6ea1f800, a) }
func (t *neon) floor(a value) value      { return t.encoded("frintm", 0x4e219800, a) }
func (t *neon) ceil(a value) value       { return t.encoded("frintp", 0x4ea18800, a) }
func (t *neon) and(a, b value) value     { return t.native("VAND V#2.B16, V#1.B16, V#0.B16", a, b) }
func (t *neon) or(a, b value) value      { return t.native("VORR V#2.B16, V#1.B16, V#0.B16", a, b) }
func (t *neon) xor(a, b value) value     { return t.native("VEOR V#2.B16, V#1.B16, V#0.B16", a, b) }
func (t *neon) addBits(a, b value) value { return t.native("VADD V#2.T, V#1.T, V#0.T", a, b) }
func (t *neon) copyOf(a value) value     { return t.native("VMOV V#1.B16, V#0.B16", a) }

func (t *neon) keep(m mask, yes value) value { return t.and(m, yes) }

func (t *neon) shiftLeft(a value, n uint64) value {
	return t.native(fmt.Sprintf("VSHL $%d, V#1.T, V#0.T", n), a)
}

func (t *neon) shiftRight(a value, n uint64) value {
	return t.native(fmt.Sprintf("VUSHR $%d, V#1.T, V#0.T", n), a)
}

// accumulate adds a·b to the register sum.
func (t *neon) accumulate(sum, a, b value) { t.encode("fmla", 0x4e20cc00, sum, a, b) }

func (t *neon) fma(a, b, c value) value {
	sum := t.copyOf(c)
	t.accumulate(sum, a, b)
	return sum
}

func (t *neon) horner(p, x, c value) value { return t.fma(p, x, c) }

func (t *neon) compare(a value, p predicate, b value) mask {
	switch p {
	case less:
		return t.compare(b, greater, a)
	case greater:
		return t.encoded("fcmgt", 0x6ea0e400, a, b)
	case unordered:
		ordered := t.and(t.compare(a, equal, a), t.compare(b, equal, b))
		return t.xor(ordered, t.bits(^uint64(0)))
	}
	return t.encoded("fcmeq", 0x4e20e400, a, b)
}

func (t *neon) choose(m mask, yes, no value) value {
	r := t.copyOf(m)
	t.emit("VBSL V#2.B16, V#1.B16, V#0.B16", r, yes, no)
	return r
}

// anyLane accumulates the masks in R15, by bitwise or.
func (t *neon) anyLane(loop func(see func(mask))) {
	t.emit("MOVD ZR, R15")
	loop(func(m mask) { t.emit("VMOV V#0.D[0], R0\nORR R0, R15\nVMOV V#0.D[1], R0\nORR R0, R15", m) })
	t.emit("CMP $0, R15\nCSET NE, R0\nMOVB R0, " + t.argument("ret"))
}

func (t *neon) widen(a value) bundle {
	low, high := new(register), new(register)
	t.emitWord("fcvtl v#0.2d, v#1.2s", 0x0e617800, low, a)
	t.emitWord("fcvtl2 v#0.2d, v#1.4s", 0x4e617800, high, a)
	return bundle{low, high}
}

func (t *neon) narrow(halves bundle) value {
	r := new(register)
	t.emitWord("fcvtn v#0.2s, v#1.2d", 0x0e616800, r, halves[0])
	t.emitWord("fcvtn2 v#0.4s, v#1.2d", 0x4e616800, r, halves[1])
	return r
}
