package experiments

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/reef/reef/experiments/data"
	"github.com/reef/reef/internal/disk"
	"github.com/reef/reef/internal/vec"
)

// formatVersion is the layout of run and sweep folders that this build writes, and the newest that it reads.
const formatVersion = 1

// The files of a run folder.
const (
	configFile      = "config.toml" // written last when a folder is made: with it, the run exists
	recordFile      = "run.json"
	spaceFile       = "data.safetensors"
	checkpointFile  = "checkpoint.safetensors"
	previousFile    = "checkpoint.previous.safetensors"
	modelFile       = "model.safetensors"
	neighboursFile  = "neighbours.safetensors"
	snapshotsFolder = "snapshots"
	summaryFile     = "summary.json"
	metricsFile     = "metrics.jsonl"
	eventsFile      = "events.out.tfevents.reef"
	profileFile     = "profile.txt"
	samplesFile     = "samples.png"
)

// A record is run.json: what made the folder, and from which data.
type record struct {
	Format   int         `json:"format"`
	Created  time.Time   `json:"created"`
	Build    string      `json:"build"`
	DataHash string      `json:"data_hash"`
	Schema   data.Schema `json:"schema"`
}

// Version describes this build: reef's version or commit, Go's, the platform and the kernels in use.
func Version() string {
	version := "(devel)"
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, m := range append(slices.Clone(info.Deps), &info.Main) {
			if m.Path == "github.com/reef/reef" && m.Version != "" {
				version = m.Version // a pseudo-version holds the commit, and +dirty
			}
		}
	}
	return fmt.Sprintf("%s %s %s/%s %s", version, runtime.Version(), runtime.GOOS, runtime.GOARCH, vec.InstructionSet())
}

// checkFormat reads nothing but the version from a folder's JSON file, as a newer one may not parse.
func checkFormat(dir, path string) error {
	version, err := disk.ReadJSON[struct{ Format int }](path)
	if err == nil && version.Format > formatVersion {
		return fmt.Errorf("%s has format version %d, and this reef reads up to %d; upgrade reef", dir, version.Format, formatVersion)
	}
	return err
}

// checkVacant refuses a folder that holds anything but what a creation that was cut short leaves.
func checkVacant(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return &ConfigError{Err: fmt.Errorf("cannot use %s as a folder: %w; choose another", dir, errors.Unwrap(err))}
	}
	begun := disk.Exists(filepath.Join(dir, disk.LockName))
	for _, entry := range entries {
		name := entry.Name()
		if begun && (strings.HasSuffix(name, disk.Partial) || slices.Contains([]string{disk.LockName, recordFile, spaceFile}, name)) {
			continue
		}
		advice := "choose another folder"
		if isRun(dir) || IsSweep(dir) {
			advice += `, or continue what it holds with "reef resume"`
		}
		return &ConfigError{Err: fmt.Errorf("%s is not empty, and reef overwrites nothing; %s", dir, advice)}
	}
	return nil
}

func isRun(dir string) bool { return disk.Exists(filepath.Join(dir, configFile)) }

// claim makes and locks a folder that is new or vacant.
func claim(dir string) (unlock func(), err error) {
	if err := checkVacant(dir); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, disk.WriteError(dir, err)
	}
	if unlock, err = disk.Lock(dir); err != nil {
		return nil, err
	}
	if err := checkVacant(dir); err != nil { // another process came and went
		unlock()
		return nil, err
	}
	return unlock, nil
}

func (r *Run) path(name string) string { return filepath.Join(r.Dir, name) }

// create writes what never changes in a run's folder.
func (r *Run) create() error {
	tensors := r.Space.Transform.Tensors()
	tensors["preview"] = r.preview
	if err := (disk.Archive{Tensors: tensors}).Write(r.path(spaceFile), ""); err != nil {
		return err
	}
	about := record{formatVersion, time.Now().UTC().Truncate(time.Second), Version(), r.dataHash, r.Space.Schema}
	if err := disk.WriteJSON(r.path(recordFile), about); err != nil {
		return err
	}
	return disk.WriteBytes(r.path(configFile), []byte(r.Config.TOML()))
}
