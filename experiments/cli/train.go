package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/reef/reef/experiments"
	"github.com/reef/reef/experiments/internal/store"
	"github.com/reef/reef/internal/disk"
	"github.com/reef/reef/internal/mpi"
	"github.com/reef/reef/internal/quote"
	"github.com/reef/reef/internal/ranks"
	"github.com/reef/reef/internal/settings"
)

const runsFolder = "runs"

func (a *app) runCommand() *cobra.Command {
	c := &cobra.Command{
		Use: "run FILE [key=value ...]", Short: "Train the experiment in a TOML file",
		Example: "  reef run wave.toml train.rate=0.01 model.covariance=free --out runs/free",
		Args:    cobra.MinimumNArgs(1), ValidArgsFunction: a.completeKeys,
	}
	out := c.Flags().String("out", "", "the run folder, new or empty (default runs/FILE-DATE-TIME)")
	c.RunE = func(_ *cobra.Command, args []string) error {
		ctx := a.interruptible()
		file, err := experiments.ReadFile(args[0], a.registry, args[1:]...)
		if err != nil {
			return err
		}
		config, err := file.Config()
		if err != nil {
			return err
		}
		if config.Train.MPI { // from here on only rank 0 speaks, and makes a folder
			if _, err := mpi.Join(config.Train.MPILibrary); err != nil {
				return file.Locate(settings.Errorf("train.mpi_library", "%w", err))
			}
		} else if mpi.Launched() > 1 {
			a.logf("reef: warning: %d ranks were launched, and each trains alone; set train.mpi=true to share one run", mpi.Launched())
		}
		a.warn(file)
		if file.IsSweep() {
			a.logf(`reef: warning: the [sweep] table is ignored; "reef sweep" runs it`)
		}
		dir := *out
		if dir == "" && !ranks.Follower() {
			if dir, err = newFolder(args[0]); err != nil {
				return err
			}
			// Remove deletes only what is empty: the folders of a run that never began.
			defer func() { _, _ = os.Remove(dir), os.Remove(runsFolder) }()
		}
		meter := a.newMeter()
		run, err := experiments.Train(ctx, config, experiments.Options{Dir: dir, Progress: meter.show})
		meter.close()
		return a.conclude(run, file.Locate(err))
	}
	return c
}

// newFolder makes a folder that no other launch has, even in the same second.
func newFolder(file string) (string, error) {
	base := filepath.Join(runsFolder, strings.TrimSuffix(filepath.Base(file), filepath.Ext(file))+time.Now().Format("-20060102-150405"))
	for dir, n := base, 2; ; dir, n = fmt.Sprint(base, "-", n), n+1 {
		err := os.MkdirAll(runsFolder, 0o777)
		if err == nil {
			err = os.Mkdir(dir, 0o777)
		}
		if err == nil {
			return dir, nil
		} else if !errors.Is(err, fs.ErrExist) {
			return "", disk.WriteError(dir, err)
		}
	}
}

// conclude tells how a run ended, and where to look.
func (a *app) conclude(run *experiments.Run, err error) error {
	switch {
	case ranks.Follower():
		return err
	case run != nil && errors.Is(err, context.Canceled):
		a.logf("Stopped after step %d. Continue with: reef resume %s", run.Summary.Steps, quote.Word(run.Dir))
		return err
	case run != nil && run.Summary.Status == experiments.Diverged:
		return fmt.Errorf("%w. The checkpoint of step %d is kept in %s", err, *run.Summary.CheckpointStep, run.Dir)
	case run != nil && errors.Is(err, disk.ErrWrite):
		return fmt.Errorf("%w. Then continue with: reef resume %s", err, quote.Word(run.Dir))
	case errors.Is(err, disk.ErrInUse) && mpi.Launched() > 1:
		return fmt.Errorf("%w. If that is another rank of this job, add train.mpi=true", err)
	case err != nil:
		return err
	}
	rows := [][]string{}
	for _, fact := range run.Summary.Facts() {
		rows = append(rows, []string{fact.Name, fact.Value})
	}
	if run.Summary.Warning != "" {
		a.logf("reef: warning: %s", run.Summary.Warning)
	}
	if run.Summary.StoppedEarly {
		a.logf("Stopped early: validation made no progress %d times.", run.Config.Validate.Patience)
	}
	rows = append(rows, []string{"run", run.Dir}, []string{"report", filepath.Join(run.Dir, "report.html")})
	folder := store.Folder(run.Dir)
	for _, extra := range [][]string{{"profile", folder.ProfilePath()}, {"pictures", folder.SamplesPath()}} {
		if disk.Exists(extra[1]) {
			rows = append(rows, extra)
		}
	}
	return a.print(columns(rows))
}

func (a *app) resumeCommand() *cobra.Command {
	c := &cobra.Command{
		Use: "resume RUN [key=value ...]", Short: "Continue a stopped run or sweep",
		Long: "Continue a stopped run or sweep, to the result that it would have had unbroken.\n" +
			"train.steps=N or train.epochs=N makes a run longer, even one that is done.\n" +
			"For a run, threads, train.checkpoint_seconds, train.mpi, train.mpi_library, debug.*, data.path and data.test_path may also be overridden.",
		Args: cobra.MinimumNArgs(1), ValidArgsFunction: a.completeKeys,
	}
	jobs := c.Flags().Int("jobs", 1, "trials of a sweep to run at a time")
	c.RunE = func(_ *cobra.Command, args []string) error {
		ctx := a.interruptible()
		if experiments.IsSweep(args[0]) {
			sweep, _, err := a.readSweep(args, "")
			if err != nil {
				return err
			}
			return a.runSweep(ctx, sweep, args[0], *jobs)
		}
		meter := a.newMeter()
		notice := func(text string) { a.logf("reef: note: %s", text) }
		run, err := experiments.Resume(ctx, a.registry, experiments.Options{Dir: args[0], Overrides: args[1:], Progress: meter.show, Notice: notice})
		meter.close()
		return a.conclude(run, err)
	}
	return c
}
