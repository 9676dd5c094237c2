package format

import (
	"errors"
	"strings"
	"testing"

	"github.com/reef/reef/experiments/data/internal/formattest"
	"github.com/reef/reef/internal/dense"
)

// A checker is a Sink that wants each row to fit its layout, and each cell to be a finite number or an error.
type checker struct {
	table
	t     *testing.T
	cells int
}

func (c *checker) Add(row Row) error {
	if row.Numbers != nil && len(row.Numbers) != c.Width() || c.Names != nil && len(c.Names) != c.Width() {
		c.t.Errorf("the row %v does not fit %+v", row.Numbers, c.Layout)
	}
	for j := 0; row.Cells != nil && j < c.Width(); j++ {
		if v, err := row.Cells.Number(j); err == nil && !dense.Finite(v) {
			c.t.Errorf("the cell %q gives %v", row.Cells.Text(j), v)
		}
	}
	c.cells += c.Width()
	if c.cells > 1<<16 { // a sparse file may stand for a great many values
		return errors.New("enough")
	}
	return nil
}

func (c *checker) Begin(l Layout) error {
	c.Layout = l
	return nil
}

// fuzz checks that a format gives sound rows or an error, whatever the bytes.
func fuzz(f *testing.F, name string, seeds ...string) {
	for _, seed := range seeds {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, contents string) {
		_ = Read(strings.NewReader(contents), name, reading{}.options(), &checker{t: t})
	})
}

func FuzzText(f *testing.F) {
	fuzz(f, "t.csv", "a,b\n1,2\n", "t\n,a;b\n0;1,5\n", "\"a\" \"b\"\n\"1\" 2 3\n\"2\" 4 5\n", "# a,b\n1.5,2\n")
}

func FuzzNPY(f *testing.F) {
	fuzz(f, "t.npy", formattest.NPY[float32]("<f4", "(2, 1)", true, little, 1, 2))
}
func FuzzNPZ(f *testing.F)    { fuzz(f, "t.npz", examples["t.npz"]) }
func FuzzIDX(f *testing.F)    { fuzz(f, "t.idx", formattest.IDX[uint8](8, []uint32{1, 2, 1}, 1, 2)) }
func FuzzCIFAR(f *testing.F)  { fuzz(f, "t.bin", strings.Repeat("\x01", 3073)) }
func FuzzLIBSVM(f *testing.F) { fuzz(f, "t.svm", examples["t.svm"], examples["from_zero"]) }

func FuzzMAT(f *testing.F) {
	fuzz(f, "t.mat", examples["t.mat"], formattest.MATHeader+formattest.MATMatrix("X", []int32{1, 1, 3, 2}, 1, 2, 3, 4, 5, 6))
}
