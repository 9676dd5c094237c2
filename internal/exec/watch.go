package exec

import (
	"fmt"
	"math"
	"strings"

	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/op"
)

// watch fails when kernel makes a NaN, or makes an infinity from finite operands.
// So a mask of −Inf passes, as long as no NaN comes of it.
func (v *value) watch(kernel op.Kernel) op.Kernel {
	return func() error {
		if err := kernel(); err != nil {
			return err
		}
		made := worst(v.buffer)
		if dense.Finite(made) {
			return nil
		}
		var ranges []string
		for i, operand := range v.operands {
			switch given := worst(operand.buffer); {
			case math.IsNaN(given):
				return fmt.Errorf("operand %d of %v (%s) holds NaN, which is %w", i+1, v.primitive, operand.origin(), dense.ErrNonFinite)
			case math.IsInf(given, 0) && !math.IsNaN(made):
				return nil
			}
			low, high := dense.Range(operand.buffer)
			ranges = append(ranges, fmt.Sprintf("[%.3g, %.3g]", low, high))
		}
		return fmt.Errorf("%v of values in %s gives %v, which is %w", v.primitive, strings.Join(ranges, " and "), made, dense.ErrNonFinite)
	}
}

// worst returns NaN if t holds one, and otherwise its item farthest from zero.
func worst(t *tensor.Dense) float64 {
	low, high := dense.Range(t)
	if -low > high {
		return low
	}
	return high
}

// origin names the leaf that v is a view of.
func (v *value) origin() string {
	switch {
	case op.IsView(v.primitive):
		return v.operands[0].origin()
	case v.primitive == nil:
		return v.node.Name()
	}
	return v.primitive.String()
}
