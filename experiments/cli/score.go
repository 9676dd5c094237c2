package cli

import (
	"bufio"
	"cmp"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/reef/reef/experiments"
)

func (a *app) scoreCommand() *cobra.Command {
	c := &cobra.Command{Use: "score RUN DATA", Short: "Print the log-density of each row of a file, or of - for standard input, as CSV", Args: cobra.ExactArgs(2)}
	all := c.Flags().Bool("posteriors", false, "add the probability of every component of a mixture: p0, p1, …")
	lowest := c.Flags().Int("lowest", 0, "print only the N least likely rows, with their index from 0: the outliers")
	c.MarkFlagsMutuallyExclusive("posteriors", "lowest")
	c.RunE = func(_ *cobra.Command, args []string) error {
		run, err := a.open(args[0])
		if err != nil {
			return err
		}
		if _, ok := run.Model.(experiments.Clustering); *all && !ok {
			return usageErrorf("--posteriors needs a model with components, and %s is a %s", args[0], run.Config.Model.Name())
		}
		if c.Flags().Changed("lowest") {
			return a.printLowest(run, args[1], *lowest)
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

func (a *app) printLowest(run *experiments.Run, path string, n int) error {
	if n < 1 {
		return usageErrorf("--lowest is %d; want 1 or more", n)
	}
	type row struct {
		logDensity float64
		index      int
	}
	var kept []row
	seen := 0
	trim := func() {
		slices.SortStableFunc(kept, func(a, b row) int { return cmp.Compare(a.logDensity, b.logDensity) })
		kept = kept[:min(n, len(kept))]
	}
	err := run.ScoreFile(path, func(scores experiments.Scores) error {
		for _, logDensity := range scores.LogDensity {
			kept, seen = append(kept, row{logDensity, seen}), seen+1
		}
		if len(kept)/2 > n {
			trim()
		}
		return nil
	})
	if err != nil {
		return err
	}
	trim()
	a.noteUnits(run, "densities")
	text := []byte("log_density,index\n")
	for _, r := range kept {
		text = fmt.Append(text, r.logDensity, ",", r.index, "\n")
	}
	return a.print(string(text))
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
