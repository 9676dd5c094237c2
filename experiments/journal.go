package experiments

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"image"
	"image/png"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/reef/reef/internal/disk"
	"github.com/reef/reef/internal/tfevents"
)

// A journal is the two files of a run that only grow: metrics.jsonl and the TensorBoard
// events. A checkpoint notes their sizes, and resuming cuts off what came after it.
// A nil journal writes nothing.
type journal struct {
	files [2]*os.File
	sizes [2]int64
}

const metricsLog, eventsLog = 0, 1

func openJournal(dir string, sizes [2]int64) (*journal, error) {
	j := new(journal)
	for i, name := range []string{metricsFile, eventsFile} {
		if err := j.open(i, filepath.Join(dir, name), sizes[i]); err != nil {
			j.close()
			return nil, disk.WriteError(filepath.Join(dir, name), err)
		}
	}
	if j.sizes[eventsLog] > 0 {
		return j, nil
	}
	if err := j.append(eventsLog, tfevents.Header()); err != nil {
		j.close()
		return nil, err
	}
	return j, nil
}

// open goes on from the end of a file that is shorter than size: someone has deleted or cut it.
func (j *journal) open(i int, path string, size int64) (err error) {
	if j.files[i], err = os.OpenFile(path, os.O_CREATE|os.O_WRONLY, 0o666); err != nil {
		return err
	}
	info, err := j.files[i].Stat()
	if err != nil {
		return err
	}
	j.sizes[i] = min(size, info.Size())
	return j.files[i].Truncate(j.sizes[i])
}

func (j *journal) append(i int, record []byte) error {
	if _, err := j.files[i].WriteAt(record, j.sizes[i]); err != nil {
		return disk.WriteError(j.files[i].Name(), err)
	}
	j.sizes[i] += int64(len(record))
	return nil
}

func (j *journal) row(row LogRow) error {
	if j == nil {
		return nil
	}
	line, err := json.Marshal(row)
	if err != nil {
		return err
	}
	var events []byte
	for _, name := range sortedKeys(row.Values) {
		events = append(events, tfevents.Scalar(row.Step, row.Stage+"/"+name, row.Values[name])...)
	}
	if err := j.append(metricsLog, append(line, '\n')); err != nil {
		return err
	}
	return j.append(eventsLog, events)
}

func (j *journal) picture(step int, tag string, picture image.Image) error {
	var encoded bytes.Buffer
	if err := png.Encode(&encoded, picture); err != nil {
		return err
	}
	return j.append(eventsLog, tfevents.Image(step, tag, picture.Bounds().Size(), encoded.Bytes()))
}

// sync makes the files durable, and returns their sizes.
func (j *journal) sync() ([2]int64, error) {
	for _, file := range j.files {
		if err := file.Sync(); err != nil {
			return j.sizes, disk.WriteError(file.Name(), err)
		}
	}
	return j.sizes, nil
}

func (j *journal) close() {
	for _, file := range j.files {
		_ = file.Close() // what matters was synced
	}
}

// ReadLog returns the rows of a run's metrics.jsonl, less a last line that is still being written.
func ReadLog(dir string) (rows []LogRow, err error) {
	path := filepath.Join(dir, metricsFile)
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
