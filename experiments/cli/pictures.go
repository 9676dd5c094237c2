package cli

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"gorgonia.org/tensor"

	"github.com/reef/reef/experiments/data"
	"github.com/reef/reef/experiments/report"
	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/disk"
	"github.com/reef/reef/internal/quote"
)

// writePictures puts each sample, at its own size, in a folder that is new or empty. Any label goes into its name.
func writePictures(dir string, schema data.Schema, samples *tensor.Dense, labels []string) error {
	if schema.Image == nil {
		return usageErrorf("--out names a folder, but the run's rows are no images; name a .npy, .csv or .png file")
	}
	if held, _ := os.ReadDir(dir); len(held) > 0 { // a folder that cannot be read fails below
		return usageErrorf("%s is not empty; name a new folder", dir)
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return disk.WriteError(dir, err)
	}
	digits := len(fmt.Sprint(dense.Rows(samples) - 1))
	for i := range dense.Rows(samples) {
		picture := report.Single(dense.Strip(samples, i, i+1), [3]int(schema.Image), schema.Range[0], schema.Range[1])
		name := fmt.Sprintf("%0*d", digits, i)
		if labels != nil {
			name += fmt.Sprintf("-%.60s", quote.FileName(strings.ToLower(labels[i]), "_"))
		}
		if err := disk.Write(filepath.Join(dir, name+".png"), func(w io.Writer) error { return picture.Encode(w, "png") }); err != nil {
			return err
		}
	}
	return nil
}
