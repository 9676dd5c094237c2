package sweep

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/reef/reef/experiments/internal/history"
	"github.com/reef/reef/experiments/internal/store"
	"github.com/reef/reef/experiments/report"
	"github.com/reef/reef/internal/settings"
)

// maxCurves bounds the groups in one plot.
const maxCurves = 12

// WriteReport writes the sweep's CSV files, report.html and plots. It works while trials are still running.
func (r *Results) WriteReport() error {
	if err := cmp.Or(r.writeCSVs(), r.writeDifferences()); err != nil {
		return err
	}
	finished, total := 0, len(r.Plan.Trials)
	for _, g := range r.Groups {
		finished += g.Finished()
	}
	page := report.Page{
		Title: store.Folder(r.Dir).Name(), Status: "unfinished", Table: r.Table(), Sections: r.differences(), Config: r.sharedConfig(),
		Subtitle: fmt.Sprintf("%d of %d trials of %s.toml are done", finished, total, r.Plan.Name),
		Footer:   "Written by reef " + store.Build() + ". Each trial has its own report in its folder.",
	}
	if finished == total {
		page.Status = string(store.Done)
	}
	notices := r.Warnings()
	for _, o := range r.Failures() {
		notices = append(notices, fmt.Sprintf("%s %s: %s", o.Name, o.Status, o.Error))
	}
	page.Notice = strings.TrimSpace(strings.Join(notices, "\n"))
	if len(r.Groups) > maxCurves {
		page.Table.Caption += fmt.Sprintf(" The curves are those of the first %d rows.", maxCurves)
	}

	var groups []history.Group
	var samples []report.Figure
	for i, g := range r.Groups[:min(len(r.Groups), maxCurves)] {
		samples = append(samples, history.Snapshots(g.Outcomes[0].folder(r.Dir), fmt.Sprint("samples-", i+1), cmp.Or(g.label(), "Samples"))...)
		group := history.Group{Label: g.label()}
		for _, o := range g.Outcomes {
			// A diverged trial would stretch the axes until no other shows. A damaged log is its trial's to report.
			if log, err := o.folder(r.Dir).LogRows(); err == nil && o.Status != store.Diverged {
				group.Logs = append(group.Logs, log)
			}
		}
		if len(group.Logs) > 0 {
			groups = append(groups, group)
		}
	}
	for _, s := range []report.Section{{Title: "By setting", Figures: r.trends()}, {Title: "Training", Figures: history.Curves(groups)}, {Title: "Samples", Figures: samples}} {
		if len(s.Figures) > 0 {
			page.Sections = append(page.Sections, s)
		}
	}
	return page.Write(r.Dir)
}

func (g Group) label() string {
	var parts []string
	for _, s := range g.Settings {
		parts = append(parts, strings.TrimPrefix(s.Key[strings.LastIndex(s.Key, ".")+1:]+" "+s.Value, "variant "))
	}
	return strings.Join(parts, ", ")
}

// sharedConfig is the first trial's config, with a mark on each key that varies.
func (r *Results) sharedConfig() string {
	varying := r.Plan.varying()
	return settings.Encode(settings.Encoded(r.Plan.Trials[0].Config), func(f settings.Field) string {
		if slices.Contains(varying, f.Key) {
			return f.Assignment() + " # varies"
		}
		return f.Assignment()
	})
}
