package data

import (
	"bufio"
	"compress/bzip2"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/settings"
)

// read reads the columns of a file that pick chooses.
func (c Config) read(path string, pick picker) (*table, error) {
	t, err := c.decode(path, pick)
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err
	}
	if mistake, ok := errors.AsType[*settings.Error](err); ok {
		return nil, settings.Errorf(mistake.Key, "%s: %w", path, mistake.Err)
	}
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, io.EOF):
		return nil, fmt.Errorf("%s: the file ends too early; copy or download it again", path)
	case err != nil:
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	t.unitBytes = namedSets[c.Name].unitBytes && t.values.Dtype() == tensor.Uint8
	return t, nil
}

var idxName = regexp.MustCompile(`[-.](idx\d?|idx\d-[a-z]+|ubyte)$`)

func (c Config) decode(path string, pick picker) (*table, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()

	var r io.Reader = bufio.NewReader(file)
	name := strings.ToLower(filepath.Base(path))
	if inner, ok := strings.CutSuffix(name, ".gz"); ok {
		if r, err = gzip.NewReader(r); err != nil {
			return nil, fmt.Errorf("%w; if the file is not compressed, take .gz off its name", err)
		}
		name = inner
	} else if inner, ok := strings.CutSuffix(name, ".bz2"); ok {
		r, name = bzip2.NewReader(r), inner
	}

	switch auto := c.Format == "auto"; {
	case c.Format == "npy", auto && strings.HasSuffix(name, ".npy"):
		return readNPY(r, pick)
	case c.Format == "idx", auto && idxName.MatchString(name):
		return readIDX(r, pick)
	}
	return c.readText(r, pick)
}
