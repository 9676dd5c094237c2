// Package slurm writes the script of a job array, and talks to sbatch and squeue.
package slurm

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/reef/reef/internal/quote"
	"github.com/reef/reef/internal/settings"
)

// A Job is an array of tasks, each of which runs Command with its index after it.
type Job struct {
	Partition, Time, Memory string // empty leaves it to the cluster
	CPUs, Concurrent        int
	Options                 []string

	Name    string // without spaces or commas
	Logs    string // a folder
	Command []string
}

// Check refuses settings that sbatch would misread, or that would override options that reef needs.
func (j Job) Check() error {
	for _, key := range []struct{ name, value, pattern, example string }{
		{"partition", j.Partition, `[\w.,-]*`, `"short"`},
		{"time", j.Time, `((\d+-)?\d+(:\d+){0,2})?`, `"90" or "1-12:00:00"`},
		{"memory", j.Memory, `(\d+([KMGTkmgt][Bb]?)?)?`, `"500M" or "4G"`},
	} {
		if !regexp.MustCompile(`^` + key.pattern + `$`).MatchString(key.value) {
			return settings.Errorf("slurm."+key.name, "Slurm cannot read %q; write it like %s", key.value, key.example)
		}
	}
	for _, option := range j.Options {
		name, value, valued := strings.Cut(option, "=")
		switch {
		case !regexp.MustCompile(`^--[\w-]+$`).MatchString(name) || valued && value == "" || strings.ContainsFunc(option, unicode.IsControl):
			return settings.Errorf("slurm.options", "%q is no long option on one line; write it like \"--account=lab\"", option)
		case slices.ContainsFunc([]string{"--array", "--job-name", "--wrap"}, func(own string) bool { return strings.HasPrefix(own, name) }): // sbatch takes abbreviations
			return settings.Errorf("slurm.options", "reef needs %s to be as it sets it; leave it out", name)
		}
	}
	if strings.ContainsFunc(j.Logs, func(r rune) bool { return unicode.IsControl(r) || r == '\\' }) {
		return &settings.Error{Err: fmt.Errorf("the logs cannot go to %q; choose a folder without a backslash or a line break in its path", j.Logs)}
	}
	return nil
}

// options returns the options of sbatch for the given tasks, which must be in ascending order.
func (j Job) options(tasks []int) []string {
	array := ranges(tasks)
	if j.Concurrent > 0 {
		array += fmt.Sprint("%", j.Concurrent)
	}
	own := []string{
		"--job-name=" + j.Name, "--array=" + array, "--partition=" + j.Partition, "--time=" + j.Time,
		"--ntasks=1", fmt.Sprint("--cpus-per-task=", max(1, j.CPUs)), "--mem=" + j.Memory,
		"--output=" + strings.ReplaceAll(j.Logs, "%", "%%") + "/%a.log", "--open-mode=append", "--requeue",
	}
	return append(slices.DeleteFunc(own, func(option string) bool { return strings.HasSuffix(option, "=") }), j.Options...)
}

// Script returns the batch script for the given tasks, which must be in ascending order. It execs the command, so
// Slurm's SIGTERM, on pre-emption or at the time limit, reaches the command itself.
func (j Job) Script(tasks []int) string {
	var script strings.Builder
	script.WriteString("#!/bin/sh\n")
	for _, option := range j.options(tasks) {
		if name, value, ok := strings.Cut(option, "="); ok {
			option = name + "=" + quoted(value)
		}
		fmt.Fprintln(&script, "#SBATCH", option)
	}
	script.WriteString("export GOMAXPROCS=\"$SLURM_CPUS_PER_TASK\"\nexec")
	for _, word := range j.Command {
		script.WriteString(" " + quote.Word(word))
	}
	return script.String() + " \"$SLURM_ARRAY_TASK_ID\"\n"
}

var plain = regexp.MustCompile(`^[\w./,:%@+-]+$`)

// quoted quotes the value of an #SBATCH line. sbatch parses those lines itself and, unlike a shell, expands nothing.
func quoted(value string) string {
	if plain.MatchString(value) {
		return value
	}
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(value) + `"`
}

// ranges formats ascending numbers as ranges, such as 0-3,7.
func ranges(numbers []int) string {
	var runs []string
	for from, to := 0, 1; from < len(numbers); to++ {
		if to < len(numbers) && numbers[to] == numbers[to-1]+1 {
			continue
		}
		run := strconv.Itoa(numbers[from])
		if to-from > 1 {
			run += fmt.Sprint("-", numbers[to-1])
		}
		runs, from = append(runs, run), to
	}
	return strings.Join(runs, ",")
}
