package data

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/reef/reef/experiments/data/internal/format"
	"github.com/reef/reef/internal/settings"
)

// shards returns the files that path names: itself, or else what it matches as a pattern, in order.
func shards(path string) []string {
	if _, err := os.Stat(path); err != nil {
		matches, _ := filepath.Glob(path)
		if len(matches) > 0 {
			return matches
		}
	}
	return []string{path}
}

func (c Config) newCollector(like *Schema) *collector {
	into := &collector{pick: c.features, like: like}
	into.unitBytes = namedSets[c.Name].unitBytes
	if like != nil {
		into.pick = c.like(*like)
	}
	return into
}

// options says how to read the next file for a collector.
func (c Config) options(into *collector) format.Options {
	o := format.Options{
		Format: c.Format, Stream: c.Stream, Members: c.members,
		Delimiter: c.Delimiter, Decimal: c.Decimal, Header: format.Header(c.Header), Skip: c.Skip, EveryRow: into.aligned,
		Variable: c.Variable, Label: c.Label.name,
		Crop: c.Crop.point(), Resize: c.Resize.point(), Grey: c.Grey,
	}
	if into.like != nil {
		o.Like = format.Like{Width: into.like.Width, ZeroBased: into.like.ZeroBased}
		if into.like.Image != nil {
			o.Like.Channels = into.like.Image[0]
		}
	}
	return o
}

// read returns the features of all the files of path: those of like, unless that is nil.
func (c Config) read(path string, like *Schema) (*table, error) {
	into := c.newCollector(like)
	return into.gather(func() error { return c.readFiles(shards(path), into) })
}

// readFiles matches the columns of each file with those of the first.
func (c Config) readFiles(paths []string, into *collector) error {
	for _, path := range paths {
		err := format.ReadPath(path, c.options(into), into)
		if err == nil && into.read == 0 {
			err = format.ErrNoRows
		}
		if err != nil {
			return inFile(path, err)
		}
		if into.like == nil {
			first := into.Schema
			into.like, into.pick = &first, c.like(first)
		}
	}
	return nil
}

func inFile(path string, err error) error {
	if own, ok := errors.AsType[visitError](err); ok {
		return own.error
	}
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		path, err = failure.Path, failure.Err
	}
	if mistake, ok := errors.AsType[*settings.Error](err); ok {
		return settings.Errorf(mistake.Key, "%s: %w", path, mistake.Err)
	}
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		return fmt.Errorf("%s: the file ends too early; copy or download it again", path)
	}
	return fmt.Errorf("%s: %w", path, err)
}
