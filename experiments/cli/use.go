package cli

import (
	"bufio"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"gorgonia.org/tensor"

	"github.com/reef/reef/experiments"
	"github.com/reef/reef/experiments/data"
	"github.com/reef/reef/internal/disk"
	"github.com/reef/reef/internal/stream"
)

func (a *app) open(dir string, overrides ...string) (*experiments.Run, error) {
	run, err := experiments.Open(dir, a.registry, overrides...)
	if err == nil && run.Summary.Status != experiments.Done {
		a.logf("reef: warning: the status of %s is %q; using the parameters that it saved last", dir, run.Summary.Status)
	}
	return run, err
}

// outFlag adds the required flag --out, and returns a function that gives its value and its format.
func outFlag(c *cobra.Command, formats ...string) func() (path, format string, err error) {
	choices := "." + strings.Join(formats, ", .")
	out := c.Flags().String("out", "", "the file to write: "+choices)
	_, _ = c.MarkFlagRequired("out"), c.MarkFlagFilename("out", formats...) // the flag exists
	return func() (path, format string, err error) {
		if format = strings.ToLower(strings.TrimPrefix(filepath.Ext(*out), ".")); !slices.Contains(formats, format) {
			err = usageErrorf("--out is %q; want a name that ends in %s", *out, choices)
		}
		return *out, format, err
	}
}

func (a *app) sampleCommand() *cobra.Command {
	c := &cobra.Command{Use: "sample RUN -n N --out FILE", Short: "Draw samples, in the data's own units", Args: cobra.ExactArgs(1)}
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
		if err != nil {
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

// spareData refuses to write over a run's own data.
func spareData(path string, sources ...string) error {
	target, _ := os.Stat(path)
	for _, source := range sources {
		if info, _ := os.Stat(source); os.SameFile(target, info) {
			return usageErrorf("%s is the data that the run was trained or tested on, or is given; choose another --out", path)
		}
	}
	return nil
}

func (a *app) scoreCommand() *cobra.Command {
	c := &cobra.Command{Use: "score RUN DATA", Short: "Print the log-density of each row of a file, or of - for standard input, as CSV", Args: cobra.ExactArgs(2)}
	all := c.Flags().Bool("posteriors", false, "add the probability of every component of a mixture: p0, p1, …")
	c.RunE = func(_ *cobra.Command, args []string) error {
		run, err := a.open(args[0])
		if err != nil {
			return err
		}
		if _, ok := run.Model.(experiments.Clustering); *all && !ok {
			return usageErrorf("--posteriors needs a model with components, and %s is a %s", args[0], run.Config.Model.Name())
		}
		w, first := bufio.NewWriter(a.out), true
		return run.ScoreFile(args[1], func(scores experiments.Scores) error {
			if first {
				a.noteUnits(run, "densities")
			}
			writeScores(w, scores, first, *all)
			first = false
			return w.Flush() // which reports the first error
		})
	}
	return c
}

func writeScores(w *bufio.Writer, scores experiments.Scores, header, posteriors bool) {
	components, names := 0, "log_density"
	if scores.Component != nil {
		names += ",component,probability"
	}
	for ; posteriors && components < scores.Posteriors.Shape()[1]; components++ {
		names += fmt.Sprint(",p", components)
	}
	if header {
		_, _ = fmt.Fprintln(w, names)
	}
	for i, logDensity := range scores.LogDensity {
		if _, _ = fmt.Fprint(w, logDensity); scores.Component != nil {
			_, _ = fmt.Fprint(w, ",", scores.Component[i], ",", scores.Probability[i])
		}
		for k := range components {
			_, _ = fmt.Fprint(w, ",", scores.Posteriors.Float64s()[i*components+k])
		}
		_ = w.WriteByte('\n')
	}
}

func (a *app) noteUnits(run *experiments.Run, what string) {
	if t := run.Space.Transform; t.Reduced() {
		space := "reduced"
		if run.Config.Data.Whiten {
			space += ", whitened"
		}
		a.logf("reef: note: after pca, the %s are in the %s space of %d principal components", what, space, t.Width())
	}
}

func (a *app) exportCommand() *cobra.Command {
	c := &cobra.Command{
		Use: "export RUN --out FILE.npz", Short: "Write the model as NumPy arrays", Args: cobra.ExactArgs(1),
		Long: "Write the model as NumPy arrays. A mixture gives weights, means and covariances,\nin the units of \"reef score\"; a network gives its parameters.",
	}
	out := outFlag(c, "npz")
	c.RunE = func(_ *cobra.Command, args []string) error {
		path, _, err := out()
		if err != nil {
			return err
		}
		run, err := a.open(args[0])
		if err != nil {
			return err
		}
		arrays, err := run.Export()
		if err != nil {
			return err
		}
		a.noteUnits(run, "arrays")
		return disk.Write(path, func(w io.Writer) error { return data.WriteNPZ(w, arrays) })
	}
	return c
}

func (a *app) evalCommand() *cobra.Command {
	return &cobra.Command{
		Use: "eval RUN [key=value ...]", Short: "Compute metrics again: the same, others, or on other data",
		Example: "  reef eval runs/wave 'evaluate.metrics=[nll, mmd2]' data.test_path=new.csv",
		Args:    cobra.MinimumNArgs(1), ValidArgsFunction: a.completeKeys,
		RunE: func(_ *cobra.Command, args []string) error {
			run, err := a.open(args[0], args[1:]...)
			if err != nil {
				return err
			}
			metrics, err := run.Evaluate()
			if err != nil {
				return err
			}
			if len(metrics) == 0 {
				return usageErrorf("there is nothing to measure; name metrics with evaluate.metrics, and rows that did not train with data.test_path=FILE")
			}
			var rows [][]string
			for _, name := range slices.Sorted(maps.Keys(metrics)) {
				rows = append(rows, []string{name, strconv.FormatFloat(metrics[name], 'g', -1, 64)})
			}
			return a.print(columns(rows))
		},
	}
}

func (a *app) reportCommand() *cobra.Command {
	return &cobra.Command{
		Use: "report DIR", Short: "Rebuild the report of a run or a sweep", Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			dir := args[0]
			if experiments.IsSweep(dir) {
				sweep, err := experiments.OpenSweep(dir)
				if err != nil {
					return err
				}
				results := sweep.Results(dir)
				if err := results.WriteReport(); err != nil {
					return err
				}
				return a.printResults(results, dir)
			}
			run, err := a.open(dir)
			if err == nil {
				err = run.WriteReport()
			}
			if err != nil {
				return err
			}
			return a.print(filepath.Join(dir, "report.html") + "\n")
		},
	}
}
