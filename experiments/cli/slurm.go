package cli

import (
	"context"
	"os"
	"strings"

	"github.com/reef/reef/experiments"
	"github.com/reef/reef/internal/quote"
)

// submit gives a sweep to Slurm, or only prints its script.
func (a *app) submit(ctx context.Context, sweep *experiments.Sweep, dir string, printing bool) error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	var s experiments.Submission
	if printing {
		s, err = sweep.Script(dir, program)
	} else {
		s, err = sweep.Submit(ctx, dir, program)
	}
	ended := len(sweep.Trials) - len(s.Trials) - s.Queued
	switch {
	case err != nil:
		return err
	case len(s.Trials) == 0:
		a.logf("Nothing to submit: %d trials have ended, and %d are in the queue. See: reef report %s", ended, s.Queued, quote.Word(dir))
		return nil
	case printing:
		for _, variable := range os.Environ() {
			name, _, _ := strings.Cut(variable, "=")
			if strings.HasPrefix(name, "SBATCH_") {
				a.logf("reef: warning: %s is set, and wins over the script's own option; unset it, or submit with --slurm", name)
			}
		}
		return a.print(s.Script)
	default:
		a.logf("Submitted %d trials; %d have ended, and %d were in the queue. See how far they are with: reef report %s", len(s.Trials), ended, s.Queued, quote.Word(dir))
		return a.print(s.Job + "\n")
	}
}
