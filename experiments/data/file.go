package data

import (
	"archive/tar"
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
	"slices"
	"strings"

	"github.com/reef/reef/internal/settings"
)

// shards returns the files that path names: itself, or else what it matches as a pattern, in order.
func shards(path string) []string {
	if _, err := os.Stat(path); err != nil {
		if matches, _ := filepath.Glob(path); len(matches) > 0 {
			return matches
		}
	}
	return []string{path}
}

func (c Config) newCollector(like *Schema) *collector {
	into := &collector{pick: c.features, like: like}
	if into.unitBytes = namedSets[c.Name].unitBytes; like != nil {
		into.pick = c.like(*like)
	}
	return into
}

// read returns the features of all the files of path: those of like, unless that is nil.
func (c Config) read(path string, like *Schema) (*table, error) {
	into := c.newCollector(like)
	return into.gather(func() error { return c.readFiles(shards(path), into) })
}

// readFiles matches the columns of each file with those of the first.
func (c Config) readFiles(paths []string, into *collector) error {
	for _, path := range paths {
		err := c.readPath(path, into)
		if err == nil && into.read == 0 {
			err = errNoRows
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

// readPath reads a file, a folder of images, or for "-" the standard input.
func (c Config) readPath(path string, into *collector) error {
	if path == "-" {
		return c.decode(bufio.NewReader(os.Stdin), "", into)
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.IsDir() {
		return c.readImageFolder(path, into)
	}
	return c.decode(file, strings.ToLower(filepath.Base(path)), into)
}

// byExtension tells the format of a file from its name, in lower case.
var byExtension = map[string]*regexp.Regexp{
	"npy":     regexp.MustCompile(`\.npy$`),
	"npz":     regexp.MustCompile(`\.npz$`),
	"parquet": regexp.MustCompile(`\.(parquet|pq)$`),
	"libsvm":  regexp.MustCompile(`\.(svm|libsvm|svmlight)$`),
	"mat":     regexp.MustCompile(`\.mat$`),
	"idx":     regexp.MustCompile(`[-.](idx\d?|idx\d-[a-z]+|ubyte)$`),
	"cifar":   regexp.MustCompile(`\.bin$`),
}

// decode unwraps r as its name says, and reads what is inside.
func (c Config) decode(r io.Reader, name string, into *collector) (err error) {
	inner := strings.TrimSuffix(name, filepath.Ext(name))
	switch filepath.Ext(name) {
	case ".tgz":
		return c.decode(r, inner+".tar.gz", into)
	case ".gz":
		if r, err = gzip.NewReader(r); err != nil {
			return fmt.Errorf("%w; if the file is not compressed, take .gz off its name", err)
		}
		return c.decode(r, inner, into)
	case ".bz2":
		return c.decode(bzip2.NewReader(r), inner, into)
	case ".zip":
		return c.readZip(r, into)
	case ".tar":
		return c.readTar(tar.NewReader(r), into)
	}

	format := c.Format
	for candidate, pattern := range byExtension {
		if c.Format == "auto" && pattern.MatchString(name) {
			format = candidate
		}
	}
	if c.Stream && slices.Contains([]string{"npz", "mat", "libsvm"}, format) {
		return errNoStream(format)
	}
	switch format {
	case "npz":
		return c.readNPZ(r, into)
	case "parquet":
		return readParquet(r, into)
	}
	buffered := bufio.NewReaderSize(r, 1<<16)
	switch start, _ := buffered.Peek(4096); {
	case format == "npy":
		return c.readNPY(skippable{buffered, r}, into)
	case format == "idx":
		return readIDX(skippable{buffered, r}, into)
	case format == "mat":
		return c.readMAT(buffered, into)
	case format == "cifar":
		return readCIFAR(buffered, into)
	case format == "libsvm", format == "auto" && looksLikeLIBSVM.Match(start): // such files often have no extension
		return readLIBSVM(buffered, into)
	}
	return c.readText(buffered, into)
}

func errNoStream(what string) error {
	return settings.Errorf("data.stream", "%s cannot be read a part at a time; convert it to a table, Parquet or a row-order .npy, or set false", what)
}
