package main

import "fmt"

// countDown emits a loop that runs body while the register left is at least step, and subtracts step from it each time.
func (t *neon) countDown(left string, step int, body func()) {
	again, past := t.label(), t.label()
	t.emitf("CMP $%d, %s\nBLT %s", step, left, past)
	t.emit(again + ":")
	body()
	t.emitf("SUB $%[1]d, %[2]s\nCMP $%[1]d, %[2]s\nBGE %[3]s", step, left, again)
	t.emit(past + ":")
}

// A neonCursor moves a whole vector or, in the tail, one item in the first lane.
type neonCursor struct {
	t     *neon
	move  string
	bases map[string]string
}

func (c neonCursor) load(slice string) value {
	return c.t.native(fmt.Sprintf("%s (%s), F#0", c.move, c.bases[slice]))
}

func (c neonCursor) store(slice string, v value) {
	c.t.emit(fmt.Sprintf("%s F#0, (%s)", c.move, c.bases[slice]), v)
}

func (t *neon) mapLoop(slices []string, _ int, body func(cursor)) {
	bases := map[string]string{}
	for i, s := range slices {
		bases[s] = fmt.Sprint("R", i+2)
		t.emitf("MOVD %s, %s", t.argument(s+"_base"), bases[s])
	}
	t.emitf("MOVD %s, R1", t.argument(slices[0]+"_len"))
	rounds := func(items int, move string) {
		t.countDown("R1", items, func() {
			body(neonCursor{t, move, bases})
			for _, s := range slices {
				t.emitf("ADD $%d, %s", items*t.size, bases[s])
			}
		})
	}
	rounds(t.lanes(), "FMOVQ")
	rounds(1, pick(t, "FMOVS", "FMOVD"))
}

// tileVectors is the width of a tile, in vectors. A tile of six rows fills three quarters of the registers.
const tileVectors = 4

// product emits the tiles of kernels.strips. NEON has no masked loads or stores, so Go code handles the partial tiles
// at the right edge.
func (t *neon) product() {
	t.set("tileRows", "6")
	t.set("tileCols", fmt.Sprint(tileVectors*t.lanes()))
	for _, height := range []int{6, 4, 2, 1} {
		symbol := t.symbol(fmt.Sprint("Tile", height))
		t.set(fmt.Sprintf("strips[%d]", height), fmt.Sprintf("stripsOf(%s, %d, %d)", symbol, height, tileVectors*t.lanes()))
		t.begin(symbol, fmt.Sprintf("func(c, a, b *%[1]s, cStride, aRow, aStep, bStep, depth int, alpha %[1]s, add bool)", t.float()))
		t.tile(height)
		t.end()
	}
}

// tile emits the product for one tile. It keeps c, b, the strides and the depth in R1 to R7, and a pointer to each row
// of a from R8 on.
func (t *neon) tile(height int) {
	alpha := t.scalar("alpha")
	for i, name := range []string{"c", "b", "cStride", "aRow", "aStep", "bStep", "depth", "a"} {
		t.emitf("MOVD %s, R%d", t.argument(name), i+1)
		if i >= 2 && i < 6 {
			t.emitf("LSL $%d, R%d", pick(t, 2, 3), i+1)
		}
	}
	sums := make([][tileVectors]value, height)
	for i := range sums {
		if i > 0 {
			t.emitf("ADD R4, R%d, R%d", 7+i, 8+i)
		}
		for j := range sums[i] {
			sums[i][j] = t.native("VEOR V#0.B16, V#0.B16, V#0.B16")
		}
	}
	t.countDown("R7", 1, func() {
		var row [tileVectors]value
		for j := range row {
			row[j] = t.native(fmt.Sprintf("FMOVQ %d(R2), F#0", 16*j))
		}
		t.emit("ADD R6, R2")
		for i := range sums {
			a := t.native(fmt.Sprintf("VLD1R.P (R%d)(R5), [V#0.T]", 8+i))
			for j, b := range row {
				t.accumulate(sums[i][j], a, b)
			}
		}
	})
	t.emitf("MOVBU %s, R0", t.argument("add"))
	for i := range sums {
		for j, sum := range sums[i] {
			scaled, past := t.mul(sum, alpha), t.label()
			t.emit("CBZ R0, " + past)
			t.encode("fadd", 0x4e20d400, scaled, scaled, t.native(fmt.Sprintf("FMOVQ %d(R1), F#0", 16*j)))
			t.emit(past + ":")
			t.emit(fmt.Sprintf("FMOVQ F#0, %d(R1)", 16*j), scaled)
		}
		t.emit("ADD R3, R1")
	}
}
