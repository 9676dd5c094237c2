package data_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gorgonia.org/tensor"

	"github.com/reef/reef/experiments/batch"
	"github.com/reef/reef/experiments/data"
	"github.com/reef/reef/internal/dense"
)

func TestLabelsBecomeColumnsOfEveryBatch(t *testing.T) {
	for labels, want := range map[string]string{
		"10 -1 2.0 2":                     "[-1 2 10] [0.25 0.5 0.25] [2 0 1 1] [10 -1 2 2]",
		"b a 1 a":                         "[1 a b] [0.25 0.5 0.25] [2 1 0 1] []",
		"0.5 1 2 3":                       "[] [] [] [0.5 1 2 3]",
		"\u00e4 a\u0308 \u00e4 b":         "[b ä] [0.25 0.75] [1 1 1 0] []",
		"20240101 20240102 20240101 1e+0": "[1 20240101 20240102] [0.25 0.5 0.25] [1 2 1 0] [2.0240101e+07 2.0240102e+07 2.0240101e+07 1]",
	} {
		for _, streamed := range []bool{false, true} {
			c := data.DefaultConfig()
			c.Path, c.Label, c.Stream = filepath.Join(t.TempDir(), "t.csv"), data.ColumnNamed("kind"), streamed
			if err := os.WriteFile(c.Path, []byte("x,kind\n7,"+strings.ReplaceAll(labels, " ", "\n7,")), 0o666); err != nil {
				t.Fatal(err)
			}
			set, err := data.Load(c, 1, tensor.Float64)
			if err != nil {
				t.Fatal(err)
			}
			columns := map[string][]float64{}
			err = set.Source().Pass(3, func(block batch.Batch, _ []float64) error {
				for name, column := range block {
					columns[name] = append(columns[name], dense.Float64s(column)...)
				}
				return nil
			})
			got := fmt.Sprint(set.Classes, set.ClassShares, columns[batch.Labels], columns[batch.LabelValues])
			if err != nil || got != want || set.Label != "kind" {
				t.Errorf("%q, streamed %v: got %s, want %s: %v", labels, streamed, got, want, err)
			}
		}
	}
}
