package format

import (
	"compress/gzip"
	"errors"
	"image"
	"image/png"
	"io"
	"strings"
	"testing"

	"golang.org/x/image/bmp"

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
	if l.Width() > 1<<16 {
		return errors.New("too slow")
	}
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
	fuzz(f, "t.csv", "a,b\n1,2\n", "t\n,a;b\n0;1,5\n", "\"a\" \"b\"\n\"1\" 2 3\n\"2\" 4 5\n", "# a,b\n1.5,2\n", "a,l\n1,5\" x\n2,\"y\n\"\"z\"\n", "a,b\nm,kg\n1,2\n")
}

func FuzzNPY(f *testing.F) {
	fuzz(f, "t.npy", formattest.NPY[float32]("<f4", "(2, 1)", true, little, 1, 2))
}
func FuzzNPZ(f *testing.F) {
	fuzz(f, "t.npz", examples["t.npz"], scipyMatrices["csc"], scipyMatrices["coo"], textLabels["t.npz"])
}
func FuzzIDX(f *testing.F)    { fuzz(f, "t.idx", formattest.IDX[uint8](8, []uint32{1, 2, 1}, 1, 2)) }
func FuzzCIFAR(f *testing.F)  { fuzz(f, "t.bin", strings.Repeat("\x01", 3073)) }
func FuzzLIBSVM(f *testing.F) { fuzz(f, "t.svm", examples["t.svm"], examples["from_zero"]) }

func FuzzMAT(f *testing.F) {
	fuzz(f, "t.mat", examples["t.mat"], sparseMAT, textLabels["chars.mat"], textLabels["cells.mat"], formattest.MATHeader+formattest.MATMatrix("X", []int32{1, 1, 3, 2}, 1, 2, 3, 4, 5, 6))
}

func FuzzParquet(f *testing.F) { fuzz(f, "t.parquet", examples["t.parquet"], decimalsAndHalves()) }

func FuzzZip(f *testing.F) { fuzz(f, "t.zip", examples["t.csv.zip"]) }

func FuzzTar(f *testing.F) {
	unpacked := must(io.ReadAll(must(gzip.NewReader(strings.NewReader(formattest.TarGz("a/1.png", encoded(png.Encode, steps), "a/notes", "x"))))))
	fuzz(f, "t.tar", string(unpacked))
}

func FuzzImage(f *testing.F) {
	for _, seed := range rotatedFiles(6) {
		f.Add(seed)
	}
	f.Add(encoded(bmp.Encode, steps))
	f.Fuzz(func(t *testing.T, contents string) {
		about, _, _ := image.DecodeConfig(strings.NewReader(contents))
		if about.Width*about.Height > 1<<16 {
			t.Skip("too slow")
		}
		p, err := readPicture(strings.NewReader(contents), "a", Options{Resize: image.Pt(3, 2)})
		if err == nil && p.size() != image.Pt(3, 2) {
			t.Errorf("the size is %v", p.size())
		}
	})
}
