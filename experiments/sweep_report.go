package experiments

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reef/reef/experiments/report"
)

// maxCurves bounds the groups in one plot.
const maxCurves = 12

// WriteReport writes the sweep's CSV files, report.html and plots. It works while trials are still running.
func (r *Results) WriteReport() error {
	if err := r.writeCSVs(); err != nil {
		return err
	}
	finished, total := 0, len(r.sweep.Trials)
	for _, g := range r.Groups {
		finished += g.Finished()
	}
	page := report.Page{
		Title: folderName(r.dir), Status: "unfinished", Table: r.Table(), Config: r.sharedConfig(),
		Subtitle: fmt.Sprintf("%d of %d trials of %s.toml are done", finished, total, r.sweep.Name),
		Footer:   "Written by reef " + Version() + ". Each trial has its own report in its folder.",
	}
	if finished == total {
		page.Status = string(Done)
	}
	notices := r.Warnings()
	for _, o := range r.Failures() {
		notices = append(notices, fmt.Sprintf("%s %s: %s", o.Name, o.Status, o.Error))
	}
	page.Notice = strings.TrimSpace(strings.Join(notices, "\n"))
	if len(r.Groups) > maxCurves {
		page.Table.Caption += fmt.Sprintf(" The curves are those of the first %d rows.", maxCurves)
	}

	var groups []curveGroup
	for i, g := range r.Groups[:min(len(r.Groups), maxCurves)] {
		page.Figures = append(page.Figures, snapshotFigures(filepath.Join(r.dir, g.Outcomes[0].Name), fmt.Sprint("samples-", i+1), cmp.Or(g.label(), "Samples"))...)
		group := curveGroup{label: g.label()}
		for _, o := range g.Outcomes {
			// A diverged trial would stretch the axes until no other shows. A damaged log is its trial's to report.
			if log, err := ReadLog(filepath.Join(r.dir, o.Name)); err == nil && o.Status != Diverged {
				group.logs = append(group.logs, log)
			}
		}
		if len(group.logs) > 0 {
			groups = append(groups, group)
		}
	}
	page.Figures = append(curveFigures(groups), page.Figures...)
	return page.Write(r.dir)
}

func (g TrialGroup) label() string {
	var parts []string
	for _, s := range g.Settings {
		parts = append(parts, strings.TrimPrefix(s.Key[strings.LastIndex(s.Key, ".")+1:]+" "+s.Value, "variant "))
	}
	return strings.Join(parts, ", ")
}

// sharedConfig is the first trial's config, with a mark on each line that some other trial lacks.
func (r *Results) sharedConfig() string {
	lines := strings.Split(r.sweep.Trials[0].Config, "\n")
	for i, line := range lines {
		if slices.ContainsFunc(r.sweep.Trials, func(t Trial) bool { return !strings.Contains("\n"+t.Config+"\n", "\n"+line+"\n") }) {
			lines[i] += " # varies"
		}
	}
	return strings.Join(lines, "\n")
}
