package sweep

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/reef/reef/experiments/internal/store"
	"github.com/reef/reef/internal/disk"
	"github.com/reef/reef/internal/settings"
)

// errorSuffix ends the name of the file, beside its folder, that says why a trial failed.
const errorSuffix = ".error"

// A manifest is a plan as its folder holds it.
type manifest struct {
	Format int `json:"format"`
	Plan
	// Known has the fingerprint of every trial that was ever planned in the folder.
	Known map[string]string `json:"known"`
}

func readManifest(dir string) (manifest, error) {
	path := store.Folder(dir).PlanPath()
	m, err := store.ReadVersioned[manifest](path)
	for _, t := range m.Trials {
		if err == nil && t.Name != trialName(t.Settings) {
			err = fmt.Errorf("%s is damaged: the trial %q does not match its settings; restore it from a copy", path, t.Name)
		}
	}
	return m, err
}

// Open reads the plan in a sweep's folder.
func Open(dir string) (*Plan, error) {
	m, err := readManifest(dir)
	return &m.Plan, err
}

// recordedIn reports whether dir holds this very plan.
func (p *Plan) recordedIn(dir string) bool {
	m, err := readManifest(dir)
	return err == nil && slices.EqualFunc(m.Trials, p.Trials, func(a, b Trial) bool { return a.Name == b.Name && a.Config == b.Config })
}

// claim locks the folder and records the plan.
func (p *Plan) claim(dir string) (unlock func(), err error) {
	folder := store.Folder(dir)
	if !folder.IsSweep() {
		unlock, err = folder.Claim()
	}
	if unlock == nil && folder.IsSweep() { // perhaps only just now, by another task of an array
		unlock, err = folder.Lock()
	}
	if err != nil {
		return nil, err
	}
	if err := p.record(dir); err != nil {
		unlock()
		return nil, err
	}
	return unlock, nil
}

// record refuses a trial that would take the name of a different one that has begun in the folder.
func (p *Plan) record(dir string) (err error) {
	var earlier manifest
	if store.Folder(dir).IsSweep() {
		if earlier, err = readManifest(dir); err != nil {
			return err
		}
	}
	if err := p.checkQueue(dir); err != nil {
		return err
	}
	m := manifest{store.Format, *p, map[string]string{}}
	maps.Copy(m.Known, earlier.Known)
	for _, t := range p.Trials {
		known, planned := m.Known[t.Name]
		m.Known[t.Name] = t.fingerprint()
		if planned && t.folder(dir).IsRun() && (known != m.Known[t.Name] || t.readsElsewhere(dir)) {
			return settings.Errorf("", "%s holds the trial %s with other settings, and reef overwrites nothing; choose another folder", dir, t.Name)
		}
	}
	return disk.WriteJSON(store.Folder(dir).PlanPath(), m)
}

func (t Trial) folder(sweepDir string) store.Folder {
	return store.Folder(filepath.Join(sweepDir, t.Name))
}

func (t Trial) errorPath(sweepDir string) string { return string(t.folder(sweepDir)) + errorSuffix }

// readsElsewhere reports whether the trial began on another data file that is still there, and so has not just moved.
func (t Trial) readsElsewhere(sweepDir string) bool {
	config, _ := os.ReadFile(t.folder(sweepDir).ConfigPath()) // resuming reports any damage
	begun := value(string(config), "data.path")
	return begun != value(t.Config, "data.path") && disk.Exists(begun)
}

// summary reads how far the trial has come.
func (t Trial) summary(sweepDir string) store.Summary {
	if cause, err := os.ReadFile(t.errorPath(sweepDir)); err == nil {
		return store.Summary{Status: store.Failed, Error: string(cause)}
	}
	if !t.folder(sweepDir).IsRun() {
		return store.Summary{Status: store.Pending}
	}
	summary, err := t.folder(sweepDir).Summary()
	if err != nil {
		return store.Summary{Status: store.Failed, Error: err.Error()}
	}
	return summary
}
