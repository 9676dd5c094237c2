package experiments

import (
	"errors"
	"fmt"
	"image"
	"image/png"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/reef/reef/experiments/report"
	"github.com/reef/reef/internal/disk"
	"github.com/reef/reef/riemann"
)

// snapshot stores a picture of samples under the step's number, and shows it to TensorBoard.
// A flow's samples can overflow while its loss is sound, so that only costs the picture.
func (l *loop) snapshot() error {
	samples, err := l.shownSamples(36)
	if errors.Is(err, riemann.ErrNonFinite) {
		return nil
	} else if err != nil {
		return fmt.Errorf("step %d: %w", l.Total, err)
	}
	if err := os.MkdirAll(l.path(snapshotsFolder), 0o777); err != nil {
		return disk.WriteError(l.path(snapshotsFolder), err)
	}
	picture, name := l.grid(samples), filepath.Join(snapshotsFolder, fmt.Sprintf("%09d.png", l.Total))
	if err := disk.Write(l.path(name), func(w io.Writer) error { return picture.Encode(w, "png") }); err != nil {
		return err
	}
	return l.journal.picture(l.Total, "samples", picture)
}

// snapshotFigures shows the last three snapshots of a run side by side, if it has any that can be read.
func snapshotFigures(dir, name, title string) []report.Figure {
	entries, _ := os.ReadDir(filepath.Join(dir, snapshotsFolder))
	var pictures []image.Image
	var steps []string
	for _, entry := range entries[max(0, len(entries)-3):] {
		file, err := os.Open(filepath.Join(dir, snapshotsFolder, entry.Name()))
		if err != nil {
			continue
		}
		if picture, err := png.Decode(file); err == nil {
			pictures, steps = append(pictures, picture), append(steps, strings.TrimLeft(strings.TrimSuffix(entry.Name(), ".png"), "0"))
		}
		file.Close()
	}
	if len(pictures) == 0 {
		return nil
	}
	return []report.Figure{{Name: name, Title: title, Caption: "Samples from one noise, at steps " + strings.Join(steps, ", ") + ".", Drawing: report.Beside(pictures...)}}
}
