package store

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/reef/reef/internal/disk"
	"github.com/reef/reef/internal/settings"
)

// A Record is run.json: what made the folder, and from which data.
type Record struct {
	Format    int             `json:"format"`
	Created   time.Time       `json:"created"`
	Build     string          `json:"build"`
	DataHash  string          `json:"data_hash"`
	LabelHash string          `json:"label_hash,omitempty"`
	Schema    json.RawMessage `json:"schema"`
	// Settings is the text of config.toml as the run last trained with it, so that an edit shows. The first release left it out.
	Settings string `json:"settings,omitempty"`
}

// Create writes a new run into a claimed folder: its record, which it dates, and the tensors of its data transform.
func (f Folder) Create(r Record, space Tensors) error {
	r.Format, r.Created, r.Build = Format, time.Now().UTC().Truncate(time.Second), Build()
	if err := space.write(f.path(spaceFile)); err != nil {
		return err
	}
	if err := f.WriteRecord(r); err != nil {
		return err
	}
	return f.WriteConfig(r.Settings)
}

// WriteRecord replaces run.json.
func (f Folder) WriteRecord(r Record) error { return disk.WriteJSON(f.path(recordFile), r) }

// WriteConfig replaces config.toml.
func (f Folder) WriteConfig(text string) error { return disk.WriteBytes(f.ConfigPath(), []byte(text)) }

// Record reads run.json. It refuses a folder that holds no run, or one of a newer format.
func (f Folder) Record() (Record, error) {
	switch {
	case f.IsSweep():
		return Record{}, settings.Errorf("", "%s is a sweep; name the folder of one of its trials", f)
	case !f.IsRun():
		return Record{}, settings.Errorf("", "%s is not a run folder: it has no %s; give a folder that \"reef run\" made", f, configFile)
	}
	return ReadVersioned[Record](f.path(recordFile))
}

// ReadSpace hands restore the tensors that Create stored. An error of restore says that they do not match the record.
func (f Folder) ReadSpace(restore func(space Tensors) error) error {
	archive, err := disk.ReadArchive(f.path(spaceFile))
	if err != nil {
		return fmt.Errorf("%w; restore it from a copy", err)
	}
	if err := restore(archive.Tensors); err != nil {
		return fmt.Errorf("%s does not match %s in %s: %w", spaceFile, recordFile, f, err)
	}
	return nil
}
