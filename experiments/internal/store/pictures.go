package store

import (
	"errors"
	"fmt"
	"image"
	"image/png"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"gorgonia.org/tensor"

	"github.com/reef/reef/experiments/report"
	"github.com/reef/reef/internal/disk"
)

func writePNG(path string, d report.Drawing) error {
	return disk.Write(path, func(w io.Writer) error { return d.Encode(w, "png") })
}

// WriteSamples stores the picture of the final samples.
func (f Folder) WriteSamples(d report.Drawing) error { return writePNG(f.SamplesPath(), d) }

// WriteSnapshot stores a picture of the samples at a step.
func (f Folder) WriteSnapshot(step int, d report.Drawing) error {
	dir := f.path(snapshotsFolder)
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return disk.WriteError(dir, err)
	}
	return writePNG(filepath.Join(dir, fmt.Sprintf("%09d.png", step)), d)
}

// Snapshots returns those of the last n snapshots that can be read, with their steps.
func (f Folder) Snapshots(n int) (pictures []image.Image, steps []string) {
	dir := f.path(snapshotsFolder)
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries[max(0, len(entries)-n):] {
		file, err := os.Open(filepath.Join(dir, entry.Name()))
		if err != nil {
			continue
		}
		if picture, err := png.Decode(file); err == nil {
			pictures = append(pictures, picture)
			steps = append(steps, strings.TrimLeft(strings.TrimSuffix(entry.Name(), ".png"), "0"))
		}
		file.Close()
	}
	return pictures, steps
}

// WriteNeighbours stores some samples with the nearest training row of each, so that a report needs no data.
func (f Folder) WriteNeighbours(samples, nearest *tensor.Dense) error {
	return Tensors{"samples": samples, "nearest": nearest}.write(f.path(neighboursFile))
}

// Neighbours returns what WriteNeighbours stored, or nil.
func (f Folder) Neighbours() (samples, nearest *tensor.Dense, err error) {
	archive, err := disk.ReadArchive(f.path(neighboursFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil, nil
	}
	return archive.Tensors["samples"], archive.Tensors["nearest"], err
}
