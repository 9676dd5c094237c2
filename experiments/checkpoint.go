package experiments

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/disk"
)

// A position is the loop's own state. Selectors and noise need none: they are functions of the step.
type position struct {
	Stage int `json:"stage"` // past the last when training is over
	Step  int `json:"step"`  // the next of this stage
	Total int `json:"total"` // steps taken in all stages

	Epochs float64 `json:"epochs"`

	LossSum   float64 `json:"loss_sum"` // since the last log row
	LossCount int     `json:"loss_count"`

	Standing standing `json:"validation"`
	Warnings []string `json:"warnings,omitempty"`

	TrainSeconds     float64  `json:"train_seconds"`
	SelectionSeconds float64  `json:"selection_seconds"`
	LogSizes         [2]int64 `json:"log_sizes"` // of the metrics and event files
}

// A checkpoint is all that a run needs to go on as if it had never stopped.
type checkpoint struct {
	position
	params, state, best map[string]*tensor.Dense
}

func (c *checkpoint) groups() map[string]*map[string]*tensor.Dense {
	return map[string]*map[string]*tensor.Dense{"params": &c.params, "state": &c.state, "best": &c.best}
}

// write keeps the checkpoint before it, in case the disk loses this one.
func (c *checkpoint) write(dir string) error {
	note, err := json.Marshal(c.position)
	if err != nil {
		return err
	}
	archive := disk.Archive{Tensors: map[string]*tensor.Dense{}, Note: string(note)}
	for prefix, group := range c.groups() {
		for name, t := range *group {
			archive.Tensors[prefix+"/"+name] = t
		}
	}
	return archive.Write(filepath.Join(dir, checkpointFile), filepath.Join(dir, previousFile))
}

// readCheckpoint returns nil if the folder has none.
func readCheckpoint(dir string) (*checkpoint, error) {
	archive, err := disk.ReadArchive(filepath.Join(dir, checkpointFile))
	fallback := "the checkpoint before it"
	if errors.Is(err, fs.ErrNotExist) || !disk.Exists(filepath.Join(dir, previousFile)) {
		fallback = "the start"
	}
	if errors.Is(err, fs.ErrNotExist) {
		archive, err = disk.ReadArchive(filepath.Join(dir, previousFile))
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case errors.Is(err, disk.ErrDamaged):
		return nil, fmt.Errorf("%w; restore it, or delete it to resume from %s", err, fallback)
	case err != nil:
		return nil, err
	}
	c := new(checkpoint)
	if err := json.Unmarshal([]byte(archive.Note), &c.position); err != nil {
		return nil, fmt.Errorf("the checkpoint in %s is not one of reef's; delete it to resume from %s", dir, fallback)
	}
	for prefix, group := range c.groups() {
		*group = map[string]*tensor.Dense{}
		for name, t := range archive.Tensors {
			if name, ok := strings.CutPrefix(name, prefix+"/"); ok {
				(*group)[name] = t
			}
		}
	}
	return c, nil
}
