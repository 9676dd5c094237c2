package exec

import (
	"fmt"
	"math"
	"slices"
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
			if math.IsNaN(worst(operand.buffer)) {
				return fmt.Errorf("operand %d of %v (%s) holds NaN, which is %w", i+1, v.primitive, operand.origin(), dense.ErrNonFinite)
			}
			low, high := dense.Range(operand.buffer)
			ranges = append(ranges, fmt.Sprintf("[%.3g, %.3g]", low, high))
		}
		if !math.IsNaN(made) && v.inherited() {
			return nil
		}
		return fmt.Errorf("%v of values in %s gives %v, which is %w", v.primitive, strings.Join(ranges, " and "), made, dense.ErrNonFinite)
	}
}

// inherited reports whether the infinities of v come from its operands: item by item, if it is elementwise.
func (v *value) inherited() bool {
	if op.Tile[float64](v.primitive) == nil {
		return slices.ContainsFunc(v.operands, func(o *value) bool { return !dense.AllFinite(o.buffer) })
	}
	for i := range dense.Size(v.buffer.Shape()) {
		infinite := func(o *value) bool { return math.IsInf(dense.At(o.buffer, i), 0) }
		if infinite(v) && !slices.ContainsFunc(v.operands, infinite) {
			return false
		}
	}
	return true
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
