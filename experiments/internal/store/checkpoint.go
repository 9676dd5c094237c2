package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/reef/reef/internal/disk"
)

// A Position is the training loop's own state. Selectors and noise need none: they are functions of the step.
type Position struct {
	Stage int `json:"stage"` // past the last when training is over
	Step  int `json:"step"`  // the next of this stage
	Total int `json:"total"` // steps taken in all stages
	// LastSteps is set when training is over: the steps that the last stage took. The checkpoint then still has that stage's state.
	LastSteps int `json:"last_steps,omitempty"`

	Epochs float64 `json:"epochs"`

	LossSum   float64 `json:"loss_sum"` // since the last log row
	LossCount int     `json:"loss_count"`

	Validation Validation `json:"validation"`
	Warnings   []string   `json:"warnings,omitempty"`
	Edits      []string   `json:"edits,omitempty"` // of the settings, by hand

	TrainSeconds     float64  `json:"train_seconds"`
	SelectionSeconds float64  `json:"selection_seconds"`
	LogSizes         LogSizes `json:"log_sizes"`
}

// Validation is the state of early stopping. Scores are signed so that lower is better.
type Validation struct {
	Best     float64 `json:"best"`
	BestStep int     `json:"best_step"` // 0 before the first validation
	Mark     float64 `json:"mark"`      // the score at the last progress
	Stale    int     `json:"stale"`     // validations since then
	Stopped  bool    `json:"stopped"`
}

// A Checkpoint is all that a run needs to go on as if it had never stopped.
type Checkpoint struct {
	Position
	Params  Tensors
	State   Tensors // of the optimiser
	Best    Tensors // the parameters at the best validation
	Average Tensors // the moving average of the parameters
}

func (c *Checkpoint) groups() map[string]*Tensors {
	return map[string]*Tensors{"params": &c.Params, "state": &c.State, "best": &c.Best, "average": &c.Average}
}

// WriteCheckpoint keeps the checkpoint before it, in case the disk loses this one.
func (f Folder) WriteCheckpoint(c *Checkpoint) error {
	note, err := json.Marshal(c.Position)
	if err != nil {
		return err
	}
	archive := disk.Archive{Tensors: Tensors{}, Note: string(note)}
	for prefix, group := range c.groups() {
		for name, t := range *group {
			archive.Tensors[prefix+"/"+name] = t
		}
	}
	return archive.Write(f.path(checkpointFile), f.path(previousFile))
}

// Checkpoint returns nil if the folder has none.
func (f Folder) Checkpoint() (*Checkpoint, error) {
	archive, err := disk.ReadArchive(f.path(checkpointFile))
	fallback := "the checkpoint before it"
	if errors.Is(err, fs.ErrNotExist) || !disk.Exists(f.path(previousFile)) {
		fallback = "the start"
	}
	if errors.Is(err, fs.ErrNotExist) {
		archive, err = disk.ReadArchive(f.path(previousFile))
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case errors.Is(err, disk.ErrDamaged):
		return nil, fmt.Errorf("%w; restore it, or delete it to resume from %s", err, fallback)
	case err != nil:
		return nil, err
	}
	c := new(Checkpoint)
	if err := json.Unmarshal([]byte(archive.Note), &c.Position); err != nil {
		return nil, fmt.Errorf("the checkpoint in %s is not one of reef's; delete it to resume from %s", f, fallback)
	}
	for prefix, group := range c.groups() {
		*group = Tensors{}
		for name, t := range archive.Tensors {
			if name, ok := strings.CutPrefix(name, prefix+"/"); ok {
				(*group)[name] = t
			}
		}
	}
	return c, nil
}
