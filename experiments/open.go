package experiments

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"gonum.org/v1/gonum/floats"
	"gorgonia.org/tensor"

	"github.com/reef/reef/experiments/data"
	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/disk"
	"github.com/reef/reef/internal/settings"
	"github.com/reef/reef/internal/site"
)

// stored is a run folder, read without building its model.
type stored struct {
	dir string
	record
	space   data.Space
	preview *tensor.Dense
}

func readStored(dir string) (s stored, err error) {
	switch s.dir = dir; {
	case IsSweep(dir):
		return s, &ConfigError{Err: fmt.Errorf("%s is a sweep; name the folder of one of its trials", dir)}
	case !isRun(dir):
		return s, &ConfigError{Err: fmt.Errorf("%s is not a run folder: it has no %s; give a folder that \"reef run\" made", dir, configFile)}
	}
	if err = checkFormat(dir, filepath.Join(dir, recordFile)); err == nil {
		s.record, err = disk.ReadJSON[record](filepath.Join(dir, recordFile))
	}
	if err != nil {
		return s, err
	}
	archive, err := disk.ReadArchive(filepath.Join(dir, spaceFile))
	if err != nil {
		return s, fmt.Errorf("%w; restore it from a copy", err)
	}
	s.space.Schema = s.Schema
	if s.space.Transform, err = data.RestoreTransform(s.Schema, archive.Tensors); err == nil {
		s.preview, err = dense.Table(archive.Tensors["preview"])
	}
	if err != nil {
		return s, fmt.Errorf("%s does not match %s in %s: %w", spaceFile, recordFile, dir, err)
	}
	return s, nil
}

// params returns the finished model or, failing that, the parameters of the last checkpoint.
func (s stored) params() (map[string]*tensor.Dense, error) {
	archive, err := disk.ReadArchive(filepath.Join(s.dir, modelFile))
	switch {
	case err == nil:
		return archive.Tensors, nil
	case !errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%w; delete it, and \"reef resume\" writes it again", err)
	}
	c, err := readCheckpoint(s.dir)
	if err == nil && c == nil {
		err = fmt.Errorf("%s has no parameters yet; train it with \"reef resume\"", s.dir)
	}
	if err != nil {
		return nil, err
	}
	return c.params, nil
}

// ReadModel returns the parameters of a finished run, by name. It needs no registry.
func ReadModel(dir string) (map[string]*tensor.Dense, error) {
	s, err := readStored(dir)
	if err == nil && !disk.Exists(filepath.Join(dir, modelFile)) {
		err = fmt.Errorf("%s has not finished training; continue it with \"reef resume\"", dir)
	}
	if err != nil {
		return nil, err
	}
	return s.params()
}

// TrainsAs reports whether the run in dir trained on the same rows, in the same space, to judge by the ones that it keeps.
func (e *Experiment) TrainsAs(dir string) bool {
	s, err := readStored(dir)
	return err == nil && floats.EqualApprox(dense.Float64s(s.preview), dense.Float64s(e.preview), 1e-6)
}

// config reads config.toml under overrides, and lists the keys that those change.
func (s stored) config(registry Registry, overrides []string) (c Config, changed []string, err error) {
	var versions [2]Config
	for i, overrides := range [][]string{nil, overrides} {
		file, err := ReadFile(filepath.Join(s.dir, configFile), registry, overrides...)
		if err == nil {
			versions[i], err = file.Config()
		}
		if err != nil {
			return c, nil, err
		}
	}
	before := settings.Literals(versions[0])
	for _, f := range settings.Fields("", versions[1]) {
		if before[f.Key] != f.Literal() {
			changed = append(changed, f.Key)
		}
	}
	return versions[1], changed, nil
}

// checkChanges refuses a changed key that starts with none of the free prefixes.
func checkChanges(changed []string, free ...string) error {
	for _, key := range changed {
		if !slices.ContainsFunc(free, func(prefix string) bool { return strings.HasPrefix(key, prefix) }) {
			return settings.Errorf(key, "cannot change in a stored run; only %s can. To train on with other settings, start a run with train.from", strings.Join(free, ", "))
		}
	}
	return nil
}

// Open reads a run folder, finished or not. It needs no training data. Overrides,
// of the form key=value, may change how the run is evaluated, and on which data.
func Open(dir string, registry Registry, overrides ...string) (_ *Run, err error) {
	defer site.Recover(&err)
	s, err := readStored(dir)
	if err != nil {
		return nil, err
	}
	c, changed, err := s.config(registry, overrides)
	if err == nil {
		err = checkChanges(changed, "threads", "engine", "evaluate.", "data.name", "data.path", "data.test_path",
			"data.format", "data.delimiter", "data.decimal", "data.header", "data.skip", "data.variable", "data.crop", "data.label", "data.weight", "data.ignore", "data.stream", "data.split", "data.shuffle")
	}
	if err != nil {
		return nil, err
	}
	r, err := newRun(c, s.space, s.preview)
	if err != nil {
		return nil, err
	}
	params, err := s.params()
	if err != nil {
		return nil, err
	}
	if err := restore(r.tensors(), params); err != nil {
		return nil, fmt.Errorf("the parameters in %s do not fit its %s: %w; undo any edit of that file", dir, configFile, err)
	}
	r.Dir, r.dataHash = dir, s.DataHash
	r.otherData = slices.ContainsFunc(changed, func(key string) bool { return strings.HasPrefix(key, "data.") })
	r.otherTest = slices.Contains(changed, "data.test_path") && c.Data.TestPath != ""
	r.Summary, err = readSummary(dir)
	return r, err
}

func readSummary(dir string) (Summary, error) {
	s, err := disk.ReadJSON[Summary](filepath.Join(dir, summaryFile))
	if errors.Is(err, fs.ErrNotExist) {
		return Summary{Status: Running}, nil
	}
	return s, err
}
