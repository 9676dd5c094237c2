package experiments

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/reef/reef/internal/disk"
)

// RunTrial is Run for trial i alone, counted from 0. Any number of processes may call it at once on one
// folder, as the tasks of a job array do. The one that ends the last trial writes results.csv and report.html.
func (s *Sweep) RunTrial(ctx context.Context, registry Registry, i int, o SweepOptions) (Summary, error) {
	if i < 0 || i >= len(s.Trials) {
		return Summary{}, &ConfigError{Err: fmt.Errorf("there is no trial %d; the sweep has %d, from 0 to %d", i, len(s.Trials), len(s.Trials)-1)}
	}
	err := patiently(ctx, func() error {
		if s.recordedIn(o.Dir) {
			return nil
		}
		unlock, err := s.claim(o.Dir)
		if err == nil {
			unlock()
		}
		return err
	})
	if err != nil {
		return Summary{}, err
	}
	summary, skipped := s.Trials[i].run(ctx, registry, o, false)
	if o.Ended != nil {
		o.Ended(s.Trials[i], summary, skipped)
	}
	unfinished := func(t Trial) bool {
		return slices.Contains([]Status{Pending, Running, Interrupted}, t.summary(o.Dir).Status)
	}
	if slices.ContainsFunc(s.Trials, unfinished) {
		return summary, ctx.Err()
	}
	return summary, patiently(ctx, func() error {
		unlock, err := disk.Lock(o.Dir)
		if err != nil {
			return err
		}
		defer unlock()
		return s.Results(o.Dir).WriteReport()
	})
}

// recordedIn reports whether dir holds this very plan.
func (s *Sweep) recordedIn(dir string) bool {
	m, err := readManifest(dir)
	return err == nil && slices.EqualFunc(m.Trials, s.Trials, func(a, b Trial) bool { return a.Name == b.Name && a.Config == b.Config })
}

// patiently tries again, for up to a minute, while another process has the folder.
func patiently(ctx context.Context, try func() error) (err error) {
	for range 600 {
		if err = try(); !errors.Is(err, disk.ErrInUse) || ctx.Err() != nil {
			break
		}
		time.Sleep(100 * time.Millisecond)
	}
	return err
}
