// Package passes turns a program into a plan for the CPU.
//
//	products → decompose → simplify → sums → muladd → legalize → pack → group → schedule → allocate
//
// Each pass is one file, and takes time about linear in the program. A plan depends on the
// shapes alone, and never on the threads, so neither do the bits that it computes.
package passes

import "github.com/reef/reef/internal/ir"

// Optimize runs all passes. They change p.
func Optimize(p *ir.Program) *Plan {
	p = pack(legalize(muladd(sums(simplify(decompose(products(p)))))))
	return allocate(schedule(group(prune(p))))
}

// Literal runs only the passes that the kernels need. Each instruction is a group of its own, and none overwrites its operands.
func Literal(p *ir.Program) *Plan {
	plan := schedule(separate(prune(legalize(rewrite(p, (*builder).useKernel)))))
	plan.keepOperands = true
	return allocate(plan)
}

func gcd(a, b int) int {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}

// roundUp returns the first multiple of unit from n on.
func roundUp(n, unit int) int { return (n + unit - 1) / unit * unit }
