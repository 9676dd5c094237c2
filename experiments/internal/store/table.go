package store

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/reef/reef/internal/disk"
)

const tableFile = "table.safetensors"

// WriteTable stores what the report of a table needs of its data.
func (f Folder) WriteTable(t Tensors) error { return t.write(f.path(tableFile)) }

// ReadTable hands restore what WriteTable stored, if there is any.
func (f Folder) ReadTable(restore func(Tensors) error) error {
	archive, err := disk.ReadArchive(f.path(tableFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err == nil {
		err = restore(archive.Tensors)
	}
	if err != nil {
		return fmt.Errorf("%w; delete %s for a report without it", err, tableFile)
	}
	return nil
}
