// Package passes turns a program into a plan for the CPU.
//
//	products → decompose → simplify → sums → muladd → legalize → pack → group → schedule → allocate
//
// A plan has three levels. A step is one instruction. A loop runs several steps on one tile of rows at a time, which
// stays in the L1 cache. A group runs several loops on one block of rows at a time, which stays in the L2 cache, and
// each block is a task for one thread. A row is any one of the equal parts into which the work is cut; see Plan.
// Results that must be stored whole lie in one buffer, the arena.
//
// Each pass is one file, and takes time about linear in the program. A plan depends only on the program and its shapes,
// never on the number of threads, so the results are the same bit for bit on any number of threads.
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
