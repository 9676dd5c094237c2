package cli

import (
	"io"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"gorgonia.org/tensor"

	"github.com/reef/reef/experiments"
	"github.com/reef/reef/experiments/data"
	"github.com/reef/reef/internal/disk"
	"github.com/reef/reef/internal/stream"
)

func (a *app) sampleCommand() *cobra.Command {
	c := &cobra.Command{Use: "sample RUN -n N --out FILE",
		Short: "Draw samples, in the data's own units",
		Long:  "Draw samples, in the data's own units. A .png shows them together; for images, --out FOLDER/ writes a PNG of each.",
		Args:  cobra.ExactArgs(1),
	}
	n := c.Flags().IntP("count", "n", 100, "the number of samples")
	seed := c.Flags().Int64("seed", 1, "the seed of the draw")
	temperature := c.Flags().Float64("temperature", 1, "of a flow's noise; below 1, samples are cleaner and less varied")
	given := c.Flags().String("given", "", "a file of inputs, for a conditional model: draws -n rows (default 1) for each")
	c.MarkFlagsMutuallyExclusive("temperature", "given")
	draw := func(run *experiments.Run) (*tensor.Dense, error) {
		switch rng := stream.Named(*seed, "sample"); {
		case c.Flags().Changed("temperature"):
			return run.SampleAt(*n, *temperature, rng)
		case c.Flags().Changed("given"):
			inputs, err := run.ReadInputs(*given)
			if !c.Flags().Changed("count") {
				*n = 1
			}
			if err != nil {
				return nil, err
			}
			return run.SampleGiven(inputs, *n, rng)
		default:
			return run.Sample(*n, rng)
		}
	}
	out := outFlag(c, "npy", "csv", "png")
	c.RunE = func(_ *cobra.Command, args []string) error {
		path, format, err := out()
		folder := c.Flag("out").Value.String()
		if !strings.HasSuffix(filepath.ToSlash(folder), "/") {
			folder = ""
		}
		if err != nil && folder == "" {
			return err
		}
		if *n < 1 {
			return usageErrorf("-n is %d; want 1 or more", *n)
		}
		run, err := a.open(args[0])
		if err != nil {
			return err
		}
		if err := spareData(path, run.Config.Data.Path, run.Config.Data.TestPath, *given); err != nil {
			return err
		}
		samples, err := draw(run)
		if err != nil {
			return err
		}
		if folder != "" {
			return writePictures(folder, run.Space.Schema, samples)
		}
		return disk.Write(path, func(w io.Writer) error {
			switch format {
			case "npy":
				return data.WriteNPY(w, samples)
			case "csv":
				return data.WriteCSV(w, run.Space.Columns, samples)
			}
			drawing, err := run.Draw(samples)
			if err != nil {
				return err
			}
			return drawing.Encode(w, "png")
		})
	}
	return c
}
