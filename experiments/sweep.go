package experiments

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"sync"

	"github.com/BurntSushi/toml"
	"golang.org/x/sync/errgroup"

	"github.com/reef/reef/internal/disk"
	"github.com/reef/reef/internal/settings"
)

const (
	sweepFile   = "sweep.json"
	errorSuffix = ".error" // of the file, beside its folder, that says why a trial failed
)

// A manifest is sweep.json.
type manifest struct {
	Format int `json:"format"`
	Sweep
	// Known has the fingerprint of every trial that was ever planned in the folder.
	Known map[string]string `json:"known"`
}

// IsSweep reports whether dir is the folder of a sweep.
func IsSweep(dir string) bool { return disk.Exists(filepath.Join(dir, sweepFile)) }

func readManifest(dir string) (manifest, error) {
	path := filepath.Join(dir, sweepFile)
	if err := checkFormat(dir, path); err != nil {
		return manifest{}, err
	}
	m, err := disk.ReadJSON[manifest](path)
	for _, t := range m.Trials {
		if err == nil && t.Name != trialName(t.Settings) {
			err = fmt.Errorf("%s is damaged: the trial %q does not match its settings; restore it from a copy", path, t.Name)
		}
	}
	return m, err
}

// OpenSweep reads the plan in a sweep's folder.
func OpenSweep(dir string) (*Sweep, error) {
	m, err := readManifest(dir)
	return &m.Sweep, err
}

// SweepOptions are the parts of a call to Sweep.Run that do not change the results.
type SweepOptions struct {
	Dir  string
	Jobs int // trials at a time, which share the threads; 0 means 1
	// Ended, if set, is called as each trial ends, for one at a time. skipped says that it had ended before.
	Ended func(t Trial, s Summary, skipped bool)
	// Progress, if set, is called after each step of a trial, from that trial's goroutine.
	Progress func(t Trial, p Progress)
}

// Run trains the trials, each in its own folder under o.Dir, and writes results.csv and report.html.
// In the folder of an earlier launch it skips the trials that have ended and resumes the others.
// A trial that fails does not stop the rest, and is no error of Run: see Results.Failures.
func (s *Sweep) Run(ctx context.Context, registry Registry, o SweepOptions) (*Results, error) {
	unlock, err := s.claim(o.Dir)
	if err != nil {
		return nil, err
	}
	defer unlock()

	jobs := max(1, min(o.Jobs, len(s.Trials)))
	if jobs > 1 {
		defer limitThreads(max(1, runtime.GOMAXPROCS(0)/jobs))()
	}
	var group errgroup.Group
	var telling sync.Mutex
	group.SetLimit(jobs)
	for _, t := range s.Trials {
		group.Go(func() error {
			if ctx.Err() != nil {
				return nil
			}
			summary, skipped := t.run(ctx, registry, o, jobs > 1)
			telling.Lock()
			defer telling.Unlock()
			if o.Ended != nil {
				o.Ended(t, summary, skipped)
			}
			return nil
		})
	}
	_ = group.Wait() // the trials return no errors

	results := s.Results(o.Dir)
	return results, cmp.Or(results.WriteReport(), ctx.Err())
}

// claim locks the folder and records the plan. A trial may not take the name of a different one that has begun there.
func (s *Sweep) claim(dir string) (unlock func(), err error) {
	m := manifest{formatVersion, *s, map[string]string{}}
	if !IsSweep(dir) {
		unlock, err = claim(dir)
	}
	if unlock == nil && IsSweep(dir) { // perhaps only just now, by another task of an array
		unlock, err = m.inherit(dir)
	}
	if err != nil {
		return nil, err
	}
	if err := s.checkQueue(dir); err != nil {
		unlock()
		return nil, err
	}
	for _, t := range s.Trials {
		if known, ok := m.Known[t.Name]; ok && isRun(filepath.Join(dir, t.Name)) && (known != t.fingerprint() || t.readsElsewhere(dir)) {
			unlock()
			return nil, &ConfigError{Err: fmt.Errorf("%s holds the trial %s with other settings, and reef overwrites nothing; choose another folder", dir, t.Name)}
		}
		m.Known[t.Name] = t.fingerprint()
	}
	if err := disk.WriteJSON(filepath.Join(dir, sweepFile), m); err != nil {
		unlock()
		return nil, err
	}
	return unlock, nil
}

// inherit locks the folder of a sweep, and learns what was planned there before.
func (m manifest) inherit(dir string) (unlock func(), err error) {
	if unlock, err = disk.Lock(dir); err != nil {
		return nil, err
	}
	earlier, err := readManifest(dir)
	if err != nil {
		unlock()
		return nil, err
	}
	maps.Copy(m.Known, earlier.Known)
	return unlock, nil
}

// readsElsewhere reports whether the trial began on another data file that is still there, and so has not just moved.
func (t Trial) readsElsewhere(sweepDir string) bool {
	var planned, begun struct{ Data struct{ Path string } }
	_, _ = toml.Decode(t.Config, &planned)                                      // it was encoded here
	_, _ = toml.DecodeFile(filepath.Join(sweepDir, t.Name, configFile), &begun) // resuming reports any damage
	return planned != begun && disk.Exists(begun.Data.Path)
}

// final reports whether a trial is over. One that diverged would only diverge again.
func (s Status) final() bool { return s == Done || s == Diverged }

// run takes the trial as far as it goes.
func (t Trial) run(ctx context.Context, registry Registry, o SweepOptions, sharing bool) (_ Summary, skipped bool) {
	options := Options{Dir: filepath.Join(o.Dir, t.Name)}
	if summary := t.summary(o.Dir); summary.Status.final() {
		return summary, true
	}
	if o.Progress != nil {
		options.Progress = func(p Progress) { o.Progress(t, p) }
	}
	_ = os.Remove(options.Dir + errorSuffix) // of an earlier try

	var run *Run
	c, err := t.Decode(registry)
	if sharing {
		c.Threads = 0 // the sweep has set the limit
	}
	if err == nil && isRun(options.Dir) {
		options.Overrides = []string{fmt.Sprint("threads=", c.Threads), "data.path=" + settings.Literal(c.Data.Path), "data.test_path=" + settings.Literal(c.Data.TestPath)}
		run, err = Resume(ctx, registry, options)
	} else if err == nil {
		run, err = Train(ctx, c, options)
	}
	switch {
	case run != nil && run.Summary.Status != "":
		return run.Summary, false
	case errors.Is(err, ctx.Err()):
		return Summary{Status: Interrupted}, false
	case errors.Is(err, disk.ErrInUse): // the folder's state is the other process's to write
		return Summary{Status: Failed, Error: err.Error()}, false
	}
	_ = disk.WriteBytes(options.Dir+errorSuffix, []byte(err.Error())) // if this fails too, the trial shows as pending
	return Summary{Status: Failed, Error: err.Error()}, false
}

// summary reads how far the trial has come.
func (t Trial) summary(sweepDir string) Summary {
	dir := filepath.Join(sweepDir, t.Name)
	if cause, err := os.ReadFile(dir + errorSuffix); err == nil {
		return Summary{Status: Failed, Error: string(cause)}
	}
	if !isRun(dir) {
		return Summary{Status: Pending}
	}
	summary, err := readSummary(dir)
	if err != nil {
		return Summary{Status: Failed, Error: err.Error()}
	}
	return summary
}
