package main

import "slices"

// A bundle holds one value for each of several unrolled iterations, or rounds, of a loop.
type bundle []value

func (bundle) Asm() string { panic("a bundle is no operand") }

// lockstep is a machine that emits each operation for all rounds of a bundle before the next operation. A long formula
// is a chain of dependent instructions, and the processor cannot look far enough ahead to overlap it with the next
// round. Interleaving the rounds gives it independent work.
type lockstep struct{ machine }

// round returns the value of round i. A value that is not a bundle is the same in all rounds.
func round(v value, i int) value {
	if b, ok := v.(bundle); ok {
		return b[i]
	}
	return v
}

// rounds returns the values of all rounds.
func rounds(v value) bundle {
	if b, ok := v.(bundle); ok {
		return b
	}
	return bundle{v}
}

// each applies f to the operands of each round.
func each(f func(v []value) value, operands ...value) value {
	var results bundle
	for _, operand := range operands {
		if b, ok := operand.(bundle); ok {
			results = make(bundle, len(b))
		}
	}
	if results == nil {
		return f(operands)
	}
	for i := range results {
		v := make([]value, len(operands))
		for j, operand := range operands {
			v[j] = round(operand, i)
		}
		results[i] = f(v)
	}
	return results
}

func both(f func(a, b value) value, a, b value) value {
	return each(func(v []value) value { return f(v[0], v[1]) }, a, b)
}

func (l lockstep) add(a, b value) value     { return both(l.machine.add, a, b) }
func (l lockstep) sub(a, b value) value     { return both(l.machine.sub, a, b) }
func (l lockstep) mul(a, b value) value     { return both(l.machine.mul, a, b) }
func (l lockstep) div(a, b value) value     { return both(l.machine.div, a, b) }
func (l lockstep) max(a, b value) value     { return both(l.machine.max, a, b) }
func (l lockstep) min(a, b value) value     { return both(l.machine.min, a, b) }
func (l lockstep) and(a, b value) value     { return both(l.machine.and, a, b) }
func (l lockstep) or(a, b value) value      { return both(l.machine.or, a, b) }
func (l lockstep) xor(a, b value) value     { return both(l.machine.xor, a, b) }
func (l lockstep) addBits(a, b value) value { return both(l.machine.addBits, a, b) }
func (l lockstep) keep(m, yes value) value  { return both(l.machine.keep, m, yes) }

func (l lockstep) sqrt(a value) value {
	return each(func(v []value) value { return l.machine.sqrt(v[0]) }, a)
}

func (l lockstep) floor(a value) value {
	return each(func(v []value) value { return l.machine.floor(v[0]) }, a)
}

func (l lockstep) ceil(a value) value {
	return each(func(v []value) value { return l.machine.ceil(v[0]) }, a)
}

func (l lockstep) fma(a, b, c value) value {
	return each(func(v []value) value { return l.machine.fma(v[0], v[1], v[2]) }, a, b, c)
}

// horner loads c once for all rounds: a load for each would limit a polynomial's speed.
func (l lockstep) horner(p, x, c value) value {
	return each(func(v []value) value { return l.machine.horner(v[0], v[1], v[2]) }, p, x, l.register(c))
}

func (l lockstep) register(a value) value {
	return each(func(v []value) value { return l.machine.register(v[0]) }, a)
}

func (l lockstep) compare(a value, p predicate, b value) value {
	return each(func(v []value) value { return l.machine.compare(v[0], p, v[1]) }, a, b)
}

func (l lockstep) choose(m, yes, no value) value {
	return each(func(v []value) value { return l.machine.choose(v[0], v[1], v[2]) }, m, yes, no)
}

func (l lockstep) shiftLeft(a value, n uint64) value {
	return each(func(v []value) value { return l.machine.shiftLeft(v[0], n) }, a)
}

func (l lockstep) shiftRight(a value, n uint64) value {
	return each(func(v []value) value { return l.machine.shiftRight(v[0], n) }, a)
}

func (l lockstep) anyLane(loop func(see func(mask))) {
	l.machine.anyLane(func(see func(mask)) {
		loop(func(m mask) {
			for _, one := range rounds(m) {
				see(one)
			}
		})
	})
}

func (l lockstep) widen(a value) (halves bundle) {
	for _, one := range rounds(a) {
		halves = append(halves, l.machine.widen(one)...)
	}
	return halves
}

func (l lockstep) narrow(halves bundle) value {
	var results bundle
	for pair := range slices.Chunk(halves, 2) {
		results = append(results, l.machine.narrow(pair))
	}
	if len(results) == 1 {
		return results[0]
	}
	return results
}

// cursors holds a cursor for each round, and loads and stores bundles.
type cursors []cursor

func (all cursors) load(slice string) value {
	var b bundle
	for _, c := range all {
		b = append(b, c.load(slice))
	}
	return b
}

func (all cursors) store(slice string, v value) {
	for i, c := range all {
		c.store(slice, round(v, i))
	}
}
