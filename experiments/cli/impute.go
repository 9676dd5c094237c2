package cli

import (
	"encoding/csv"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reef/reef/experiments/data"
	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/stream"
)

func (a *app) imputeCommand() *cobra.Command {
	c := &cobra.Command{
		Use: "impute RUN DATA", Short: "Print a table as CSV, with its gaps filled by a mixture",
		Long: "Print a table as CSV, with each gap filled by its conditional mean or likeliest category. All other cells stay as they are.",
		Args: cobra.ExactArgs(2),
	}
	draws := c.Flags().Int("draws", 0, "print each row N times, with its gaps drawn anew, after a column that counts the draws")
	seed := c.Flags().Int64("seed", 1, "the seed of the draws")
	c.RunE = func(_ *cobra.Command, args []string) error {
		const mostDraws = 1000
		var rng *rand.Rand
		if c.Flags().Changed("draws") {
			if *draws < 1 || *draws > mostDraws {
				return usageErrorf("--draws is %d; want 1 to %d", *draws, mostDraws)
			}
			rng = stream.Named(*seed, "impute")
		}
		run, err := a.open(args[0])
		if err != nil {
			return err
		}
		w, begun := csv.NewWriter(a.out), false
		write := func(draw string, cells []string) {
			if rng != nil {
				cells = slices.Insert(slices.Clone(cells), 0, draw)
			}
			_ = w.Write(cells) // Error reports it
		}
		return run.ImputeFile(args[1], func(b data.Block) error {
			if !begun && b.Names != nil {
				write("draw", b.Names)
			}
			begun = true
			for draw := range max(*draws, 1) {
				filled, err := run.Impute(b.Rows, rng)
				if err != nil {
					return fmt.Errorf("%s: %w", args[1], err)
				}
				for i := range b.Cells {
					write(strconv.Itoa(draw+1), filledCells(b, i, run.Space.Schema, dense.Matrix[float64](filled).Row(i)))
				}
			}
			w.Flush()
			return w.Error()
		})
	}
	return c
}

// filledCells returns row i of a block with the given values in its gaps. Numbers get the decimal point of CSV.
func filledCells(b data.Block, i int, schema data.Schema, values []float64) []string {
	cells := slices.Clone(b.Cells[i])
	for j, at := range b.Features {
		if math.IsNaN(dense.At(b.Rows, i*schema.Width+j)) {
			cells[at] = schema.Cell(j, values[j])
		} else if schema.Fields == nil || schema.Fields[j].Categories == nil {
			cells[at] = strings.Replace(cells[at], ",", ".", 1)
		}
	}
	return cells
}
