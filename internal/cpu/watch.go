package cpu

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/ir"
)

// A watched is an operand or result that CheckFinite inspects, with the whole tensor that it reads.
type watched struct {
	ir.Operand
	whole *tensor.Dense
}

func (w watched) at(i int) float64 { return dense.At(w.whole, w.At(i)) }

// bounds returns the smallest and largest item. Both are NaN if any item is.
func (w watched) bounds() (low, high float64) {
	low, high = math.Inf(1), math.Inf(-1)
	for i := range w.Size() {
		low, high = min(low, w.at(i)), max(high, w.at(i))
	}
	return low, high
}

// watch returns the check that runs after an instruction. The check fails if the instruction has made a NaN, or has
// made an infinity from finite operands. So a mask of −Inf passes, as long as it leads to no NaN. A composite is
// checked as a whole, not primitive by primitive.
func (m *memory) watch(in *ir.Instruction) Kernel {
	result, operands := watched{in.Whole(), m.tensor(in.Whole())}, []watched(nil)
	for _, o := range in.Operands {
		operands = append(operands, watched{o, m.tensor(o.Of.Whole())})
	}
	if in.Code == ir.Composite {
		operands = operands[:len(operands)-1]
	}
	return func() error {
		if dense.AllFinite(result.whole) {
			return nil
		}
		var ranges []string
		inherited := false
		for i, operand := range operands {
			low, high := operand.bounds()
			if math.IsNaN(low) {
				return fmt.Errorf("operand %d of %s (%s) holds NaN, which is %w", i+1, in.Label(), origin(operand.Of), dense.ErrNonFinite)
			}
			ranges, inherited = append(ranges, fmt.Sprintf("[%.3g, %.3g]", low, high)), inherited || math.IsInf(low, 0) || math.IsInf(high, 0)
		}
		low, worst := result.bounds()
		if -low > worst {
			worst = low
		}
		if inherited && !math.IsNaN(worst) && (!in.Code.Elementwise() || inheritsEach(result, operands)) {
			return nil
		}
		return fmt.Errorf("%s of values in %s gives %v, which is %w", in.Label(), strings.Join(ranges, " and "), worst, dense.ErrNonFinite)
	}
}

// inheritsEach reports whether, wherever an elementwise result is infinite, some operand is infinite too.
func inheritsEach(result watched, operands []watched) bool {
	for i := range result.Size() {
		infinite := func(w watched) bool { return math.IsInf(w.at(i), 0) }
		if infinite(result) && !slices.ContainsFunc(operands, infinite) {
			return false
		}
	}
	return true
}

func origin(in *ir.Instruction) string {
	if in.Code.Leaf() && in.Name != "" {
		return in.Name
	}
	return in.Label()
}
