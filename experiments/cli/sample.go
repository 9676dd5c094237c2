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
	c := &cobra.Command{Use: "sample RUN [key=value ...] -n N --out FILE",
		Short: "Draw samples, in the data's own units",
		Long: "Draw samples, in the data's own units. A .png shows them together; for images, --out FOLDER/ writes a PNG of each.\n" +
			"Overrides may change how the model samples, and never what it learned.",
		Args: cobra.MinimumNArgs(1), ValidArgsFunction: a.completeKeys,
	}
	n := c.Flags().IntP("count", "n", 100, "the number of samples")
	seed := c.Flags().Int64("seed", 1, "the seed of the draw")
	temperature := c.Flags().Float64("temperature", 1, "of a flow's noise; below 1, samples are cleaner and less varied")
	given := c.Flags().String("given", "", "a file of inputs, for a conditional model: draws -n rows (default 1) for each")
	label := c.Flags().String("label", "", "the class to draw, for a model that samples by class (default all, in their training shares)")
	c.MarkFlagsMutuallyExclusive("temperature", "given", "label")
	draw := func(run *experiments.Run) (rows *tensor.Dense, labels []string, err error) {
		rng := stream.Named(*seed, "sample")
		switch {
		case c.Flags().Changed("temperature"):
			rows, err = run.SampleAt(*n, *temperature, rng)
		case c.Flags().Changed("given"):
			if !c.Flags().Changed("count") {
				*n = 1
			}
			if rows, err = run.ReadInputs(*given); err == nil {
				rows, err = run.SampleGiven(rows, *n, rng)
			}
		case c.Flags().Changed("label") && *label == "":
			err = usageErrorf("--label is empty; name a class, or leave the flag out")
		case *label != "" || run.SamplesClasses():
			return run.SampleLabelled(*n, *label, rng)
		default:
			rows, err = run.Sample(*n, rng)
		}
		return rows, nil, err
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
		run, err := a.open(args[0], args[1:]...)
		if err != nil {
			return err
		}
		if err := spareData(path, run.Config.Data.Path, run.Config.Data.TestPath, *given); err != nil {
			return err
		}
		samples, labels, err := draw(run)
		if err != nil {
			return err
		}
		if folder != "" {
			return writePictures(folder, run.Space.Schema, samples, labels)
		}
		return disk.Write(path, func(w io.Writer) error {
			switch format {
			case "npy":
				return data.WriteNPY(w, samples)
			case "csv":
				return run.Space.WriteCSV(w, samples, labels)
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
