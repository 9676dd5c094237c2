package slurm

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/reef/reef/internal/disk"
)

// clustersFile lists, in a job's Logs, the clusters that sbatch has named.
const clustersFile = "clusters"

// Submit hands the tasks' script to sbatch, and returns the number of the new job.
// The options go on its command line too, since SBATCH_ variables win over those of a script.
func (j Job) Submit(ctx context.Context, tasks []int) (string, error) {
	out, err := call(ctx, j.Script(tasks), "sbatch", append([]string{"--parsable"}, j.options(tasks)...)...)
	if err != nil && strings.Contains(err.Error(), "Invalid job array") {
		err = fmt.Errorf("%w; if the sweep has more trials than the cluster's MaxArraySize, split it", err)
	}
	number, cluster, _ := strings.Cut(strings.TrimSpace(out), ";")
	if cluster != "" {
		err = disk.WriteBytes(filepath.Join(j.Logs, clustersFile), []byte(strings.Join(append(j.clusters(), cluster), "\n")))
	}
	return number, err
}

// clusters lists the clusters, other than the default one, that the job has been or would be submitted to.
func (j Job) clusters() []string {
	recorded, _ := os.ReadFile(filepath.Join(j.Logs, clustersFile))
	clusters := strings.Fields(string(recorded) + " " + os.Getenv("SBATCH_CLUSTERS"))
	for _, option := range j.Options {
		if name, value, ok := strings.Cut(option, "="); ok && (name == "--clusters" || name == "--cluster") {
			clusters = append(clusters, value)
		}
	}
	slices.Sort(clusters)
	return slices.Compact(clusters)
}

// Queued lists the job's tasks that wait or run, on any of its clusters.
func (j Job) Queued(ctx context.Context) (tasks []int, _ error) {
	for _, cluster := range append(j.clusters(), "") {
		args := []string{"--noheader", "--all", "--array", "--name=" + j.Name, "--format=%K"}
		if cluster != "" {
			args = append(args, "--clusters="+cluster)
		}
		out, err := call(ctx, "", "squeue", args...)
		if err != nil {
			return nil, err
		}
		for line := range strings.Lines(out) {
			if task, err := strconv.Atoi(strings.TrimSpace(line)); err == nil {
				tasks = append(tasks, task)
			}
		}
	}
	slices.Sort(tasks)
	return slices.Compact(tasks), nil
}

// call runs a Slurm program and returns its output. For squeue it removes the SQUEUE_ environment variables, which
// could hide jobs.
func call(ctx context.Context, input, program string, args ...string) (string, error) {
	c := exec.CommandContext(ctx, program, args...)
	c.Stdin = strings.NewReader(input)
	if program == "squeue" {
		c.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "SQUEUE_") })
	}
	out, err := c.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return "", fmt.Errorf("%s failed: %s", program, bytes.Join(bytes.Fields(exit.Stderr), []byte(" ")))
	}
	if errors.Is(err, exec.ErrNotFound) {
		return "", fmt.Errorf("%w; submit from a login node of the cluster, or print the job with --script", err)
	}
	return string(out), err
}
