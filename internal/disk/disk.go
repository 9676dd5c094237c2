// Package disk writes files atomically: a crash or a full disk leaves the old contents or the new, never a part. It
// also reads and writes safetensors files, and locks folders.
package disk

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/gofrs/flock"
	"github.com/rogpeppe/go-internal/robustio"
)

// Partial is the suffix of a file that is still being written.
const Partial = ".partial"

// Write gives path the bytes that write produces, or leaves it as it was.
func Write(path string, write func(w io.Writer) error) error { return replace(path, "", write) }

// replace is Write that also moves the old file to backup, unless backup is "".
func replace(path, backup string, write func(w io.Writer) error) (err error) {
	defer func() {
		if err != nil {
			_ = os.Remove(path + Partial)
			err = WriteError(path, err)
		}
	}()
	file, err := os.Create(path + Partial)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriterSize(file, 1<<16)
	if err = write(buffered); err == nil {
		err = buffered.Flush()
	}
	if err == nil {
		err = file.Sync()
	}
	if err = errors.Join(err, file.Close()); err != nil {
		return err
	}
	if backup != "" && Exists(path) {
		if err := robustio.Rename(path, backup); err != nil {
			return err
		}
	}
	return Rename(path+Partial, path)
}

// Rename moves a file and syncs its folder, so that a loss of power cannot undo the move. On Windows it retries for a
// while, because a reader that has the file open blocks the move.
func Rename(from, to string) error {
	if err := robustio.Rename(from, to); err != nil {
		return err
	}
	if folder, err := os.Open(filepath.Dir(to)); err == nil {
		_ = folder.Sync() // Windows and some network file systems cannot, and the file is in place
		folder.Close()
	}
	return nil
}

// ErrWrite marks a failure of the file system, which may be temporary.
var ErrWrite = errors.New("cannot write")

// WriteError says that path could not be written, why, and what to do.
func WriteError(path string, err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("%w %s: %w; check that the folder exists, is writable and has room", ErrWrite, path, failure.Err)
	}
	return fmt.Errorf("cannot write %s: %w", path, err)
}

// WriteBytes is Write for contents that are already in memory.
func WriteBytes(path string, contents []byte) error {
	return Write(path, func(w io.Writer) error {
		_, err := w.Write(contents)
		return err
	})
}

// WriteJSON writes v, indented.
func WriteJSON[V any](path string, v V) error {
	return Write(path, func(w io.Writer) error {
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		return encoder.Encode(v)
	})
}

// ReadJSON reads what WriteJSON wrote.
func ReadJSON[V any](path string) (v V, err error) {
	contents, err := os.ReadFile(path)
	if err != nil {
		return v, err
	}
	if err := json.Unmarshal(contents, &v); err != nil {
		return v, fmt.Errorf("%s is damaged (%w); restore it from a copy", path, err)
	}
	return v, nil
}

// Exists reports whether there is anything at path.
func Exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// ErrInUse marks a folder that is locked.
var ErrInUse = errors.New("in use by another reef process")

// LockName is the file that Lock uses.
const LockName = ".lock"

// Lock makes this the only writer of a folder, until unlock is called or the process ends, however it ends.
func Lock(dir string) (unlock func(), err error) {
	lock := flock.New(filepath.Join(dir, LockName), flock.SetPermissions(0o666)) // as any other file, so that colleagues can take it
	locked, err := lock.TryLock()
	if err != nil {
		return nil, lockError(dir, err)
	}
	if !locked {
		return nil, fmt.Errorf("%s is %w; wait for it to end, or stop it", dir, ErrInUse)
	}
	return func() { _ = lock.Unlock() }, nil
}

func lockError(dir string, err error) error {
	if errors.Is(err, errors.ErrUnsupported) || errors.Is(err, syscall.ENOLCK) {
		return fmt.Errorf("cannot lock %s: its file system has no file locks (%w); choose a folder elsewhere, or have it mounted with flock", dir, err)
	}
	if errors.Is(err, fs.ErrPermission) && Exists(filepath.Join(dir, LockName)) {
		return fmt.Errorf("cannot lock %s: %w; have its owner run chmod a+r on that file", dir, err)
	}
	return WriteError(dir, err)
}
