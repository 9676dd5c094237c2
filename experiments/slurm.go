package experiments

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/reef/reef/internal/disk"
	"github.com/reef/reef/internal/settings"
	"github.com/reef/reef/internal/slurm"
)

// SlurmConfig is the [slurm] table: what each task of a sweep asks for. Its fields are
// Partition, Time, CPUs, Memory, Concurrent and Options; an empty one is left to the cluster.
type SlurmConfig = slurm.Config

// slurmTable reads the file's [slurm] table.
func (f *File) slurmTable() (SlurmConfig, error) {
	c := struct {
		Slurm SlurmConfig `toml:"slurm"`
	}{SlurmConfig{CPUs: 1}}
	err := settings.Decode(f.slurm, &c, nil)
	if err == nil {
		_, err = settings.Leftovers(f.slurm, c, nil)
	}
	if err == nil {
		err = f.slurm.Locate(cmp.Or(settings.Check("", c), slurm.Job{Config: c.Slurm}.Check()))
	}
	return c.Slurm, err
}

const slurmFolder = "slurm" // of the tasks' logs

// A Submission is a job array that has a task for each trial that is unfinished, and not in the queue already.
type Submission struct {
	Trials []int  // counted from 0; without any there is no script and no job
	Queued int    // trials that earlier submissions still hold
	Script string // for sbatch
	Job    string // Slurm's number, once it is submitted
}

// Script records the plan in dir, and returns the job array without submitting it. It does not ask Slurm what is queued.
// Each task runs "program sweep DIR --trial I", where program is reef, or your own build of its commands.
func (s *Sweep) Script(dir, program string) (Submission, error) {
	job, err := s.job(dir, program)
	if err != nil {
		return Submission{}, err
	}
	unlock, err := s.claim(dir)
	if err != nil {
		return Submission{}, err
	}
	defer unlock()
	return s.submission(dir, job, nil)
}

// Submit hands the job array of Script to sbatch.
func (s *Sweep) Submit(ctx context.Context, dir, program string) (Submission, error) {
	job, err := s.job(dir, program)
	if err != nil {
		return Submission{}, err
	}
	queued, err := job.Queued(ctx)
	if err != nil {
		return Submission{}, err
	}
	if len(queued) > 0 && !s.recordedIn(dir) {
		return Submission{}, &ConfigError{Err: fmt.Errorf("Slurm still holds %d tasks of another plan in %s; wait for them, or run: scancel --name %s", len(queued), dir, job.Name)}
	}
	unlock, err := s.claim(dir)
	if err != nil {
		return Submission{}, err
	}
	defer unlock()
	submission, err := s.submission(dir, job, queued)
	if err == nil && len(submission.Trials) > 0 {
		submission.Job, err = slurm.Submit(ctx, submission.Script)
	}
	return submission, err
}

// job is named after the folder, by which a later submission finds its tasks.
func (s *Sweep) job(dir, program string) (slurm.Job, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return slurm.Job{}, err
	}
	job := slurm.Job{
		Config: s.Slurm, Name: fmt.Sprintf("reef-%.40s-%.4x", unsafeInName.ReplaceAllString(filepath.Base(dir), "_"), sha256.Sum256([]byte(dir))),
		Logs: filepath.Join(dir, slurmFolder), Command: []string{program, "sweep", dir, "--trial"},
	}
	return job, job.Check()
}

func (s *Sweep) submission(dir string, job slurm.Job, queued []int) (Submission, error) {
	var u Submission
	for i, t := range s.Trials {
		switch {
		case t.summary(dir).Status.final():
		case slices.Contains(queued, i):
			u.Queued++
		default:
			u.Trials = append(u.Trials, i)
		}
	}
	if len(u.Trials) == 0 {
		return u, nil
	}
	if err := os.MkdirAll(job.Logs, 0o777); err != nil {
		return u, disk.WriteError(job.Logs, err)
	}
	u.Script = job.Script(u.Trials)
	return u, nil
}
