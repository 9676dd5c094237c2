package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/reef/reef/experiments"
)

func (a *app) sweepCommand() *cobra.Command {
	c := &cobra.Command{
		Use: "sweep FILE [key=value ...]", Short: "Train every trial of a file's [sweep] table",
		Long:    "Train every trial of a file's [sweep] table. Launched again, it does only what is unfinished.",
		Example: "  reef sweep wave.toml 'sweep.train.rate=[0.01, 0.1]' 'sweep.seed=[1, 2, 3]' --jobs 4",
		Args:    cobra.MinimumNArgs(1), ValidArgsFunction: a.completeKeys,
	}
	out := c.Flags().String("out", "", "the sweep's folder (default runs/FILE-HASH, the same for the same trials)")
	jobs := c.Flags().Int("jobs", 1, "trials to run at a time")
	c.RunE = func(_ *cobra.Command, args []string) error {
		ctx := a.interruptible()
		file, err := experiments.ReadFile(args[0], a.registry, args[1:]...)
		if err != nil {
			return err
		}
		sweep, err := file.Sweep()
		if err != nil {
			return err
		}
		a.warn(file)
		return a.runSweep(ctx, sweep, cmp.Or(*out, filepath.Join(runsFolder, sweep.Name+"-"+sweep.Fingerprint())), *jobs)
	}
	return c
}

func (a *app) runSweep(ctx context.Context, sweep *experiments.Sweep, dir string, jobs int) error {
	if jobs < 1 {
		return usageErrorf("--jobs is %d; want 1 or more", jobs)
	}
	meter, ended := a.newMeter(), 0
	options := experiments.SweepOptions{Dir: dir, Jobs: jobs, Ended: func(t experiments.Trial, s experiments.Summary, skipped bool) {
		meter.close()
		ended++
		outcome := string(s.Status)
		if skipped {
			outcome = "already " + outcome
		}
		if s.Error != "" {
			outcome += ": " + s.Error
		} else if s.Status == experiments.Done {
			outcome += fmt.Sprintf(", %s %s", s.Facts()[0].Name, s.Facts()[0].Value)
		}
		a.logf("[%d/%d] %s %s", ended, len(sweep.Trials), t.Name, outcome)
	}}
	options.Progress = func(_ experiments.Trial, p experiments.Progress) {
		if a.stepping.Store(true); jobs == 1 && meter.terminal {
			meter.show(p)
		}
	}
	results, err := sweep.Run(ctx, a.registry, options)
	if errors.Is(err, context.Canceled) {
		a.logf("Stopped. Continue with: reef resume %s", shellWord(dir))
	}
	if err == nil {
		err = a.printResults(results, dir)
	}
	if err != nil {
		return err
	}
	if failures := results.Failures(); len(failures) > 0 {
		return fmt.Errorf("%d of %d trials did not finish; the first is %s: %s", len(failures), len(sweep.Trials), failures[0].Name, failures[0].Error)
	}
	return nil
}

func (a *app) printResults(results *experiments.Results, dir string) error {
	for _, w := range results.Warnings() {
		a.logf("reef: warning: %s", w)
	}
	table := results.Table()
	a.logf("%s", table.Caption)
	if err := a.print(columns(append([][]string{table.Header}, table.Rows...))); err != nil {
		return err
	}
	a.logf("See %s and %s", filepath.Join(dir, "report.html"), filepath.Join(dir, "results.csv"))
	return nil
}
