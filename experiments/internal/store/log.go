package store

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"image/color"
	"io/fs"
	"maps"
	"os"
	"slices"

	"github.com/reef/reef/experiments/report"
	"github.com/reef/reef/internal/disk"
	"github.com/reef/reef/internal/tfevents"
)

// A LogRow is a line of metrics.jsonl. There the values stand beside the other fields.
type LogRow struct {
	Stage   string  `json:"stage"`
	Step    int     `json:"step"` // steps taken, over all stages
	Seconds float64 `json:"seconds"`

	Values map[string]float64 `json:"-"` // "loss", the mean since the row before, and any validation metric
}

// A Log is the two files of a run that only grow: metrics.jsonl and the TensorBoard
// events. A checkpoint notes their sizes, and resuming cuts off what came after it.
type Log struct {
	files [2]*os.File
	sizes LogSizes
}

// LogSizes are the bytes in the two files of a Log.
type LogSizes [2]int64

const metricsLog, eventsLog = 0, 1

// OpenLog goes on writing at the given sizes.
func (f Folder) OpenLog(sizes LogSizes) (*Log, error) {
	l := new(Log)
	for i, name := range []string{metricsFile, eventsFile} {
		if err := l.open(i, f.path(name), sizes[i]); err != nil {
			l.Close()
			return nil, disk.WriteError(f.path(name), err)
		}
	}
	if l.sizes[eventsLog] > 0 {
		return l, nil
	}
	if err := l.append(eventsLog, tfevents.Header()); err != nil {
		l.Close()
		return nil, err
	}
	return l, nil
}

// open opens file i to continue writing at size. If someone has deleted or truncated the file, it continues from the file's end.
func (l *Log) open(i int, path string, size int64) (err error) {
	if l.files[i], err = os.OpenFile(path, os.O_CREATE|os.O_WRONLY, 0o666); err != nil {
		return err
	}
	info, err := l.files[i].Stat()
	if err != nil {
		return err
	}
	l.sizes[i] = min(size, info.Size())
	return l.files[i].Truncate(l.sizes[i])
}

func (l *Log) append(i int, record []byte) error {
	if _, err := l.files[i].WriteAt(record, l.sizes[i]); err != nil {
		return disk.WriteError(l.files[i].Name(), err)
	}
	l.sizes[i] += int64(len(record))
	return nil
}

// Row adds a row to both files.
func (l *Log) Row(row LogRow) error {
	line, err := json.Marshal(row)
	if err != nil {
		return err
	}
	var events []byte
	for _, name := range slices.Sorted(maps.Keys(row.Values)) {
		events = append(events, tfevents.Scalar(row.Step, row.Stage+"/"+name, row.Values[name])...)
	}
	if err := l.append(metricsLog, append(line, '\n')); err != nil {
		return err
	}
	return l.append(eventsLog, events)
}

// Picture shows TensorBoard a picture.
func (l *Log) Picture(step int, tag string, picture report.Picture) error {
	var encoded bytes.Buffer
	if err := picture.Encode(&encoded, "png"); err != nil {
		return err
	}
	channels := 3
	if picture.ColorModel() == color.GrayModel {
		channels = 1
	}
	return l.append(eventsLog, tfevents.Image(step, tag, picture.Bounds().Size(), channels, encoded.Bytes()))
}

// Sync makes the files durable, and returns their sizes.
func (l *Log) Sync() (LogSizes, error) {
	for _, file := range l.files {
		if err := file.Sync(); err != nil {
			return l.sizes, disk.WriteError(file.Name(), err)
		}
	}
	return l.sizes, nil
}

// Close closes the files.
func (l *Log) Close() {
	for _, file := range l.files {
		_ = file.Close() // what matters was synced
	}
}

// LogRows returns the rows of metrics.jsonl, less a last line that is still being written.
func (f Folder) LogRows() (rows []LogRow, err error) {
	path := f.path(metricsFile)
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for line := range bytes.Lines(text[:bytes.LastIndexByte(text, '\n')+1]) {
		var row LogRow
		if err := json.Unmarshal(line, &row); err != nil {
			return nil, fmt.Errorf("%s:%d is damaged (%w); delete the line", path, len(rows)+1, err)
		}
		rows = append(rows, row)
	}
	return rows, nil
}
