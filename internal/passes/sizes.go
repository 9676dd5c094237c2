package passes

// These sizes suit the caches. They decide how fast a plan is, and never whether it is right. Only Shrink changes them.
var (
	tileBytes   = 1 << 12 // of one tensor in a tile
	rowBytes    = 1 << 15 // the longest row that a loop accepts in order to include another step
	blockBytes  = 1 << 17 // of one tensor in a block
	weightBytes = 1 << 18 // the largest right operand of a product that stays in the L2 cache while blocks of rows pass by
	packRows    = 64      // a matrix is packed if its products have at least this many rows in total
	fewRows     = 8       // a group with long rows needs at least this many, or it leaves threads idle
	taskWork    = 1 << 20 // multiply-adds that are worth a block of their own
)

// Shrink divides the sizes by a factor, so that a test's small programs are cut up as large ones are.
// No other goroutine may compile until restore has been called.
func Shrink(factor int) (restore func()) {
	sizes := []*int{&tileBytes, &rowBytes, &blockBytes, &weightBytes, &packRows, &fewRows, &taskWork}
	before := make([]int, len(sizes))
	for i, size := range sizes {
		before[i] = *size
		*size = max(1, *size/factor)
	}
	return func() {
		for i, size := range sizes {
			*size = before[i]
		}
	}
}
