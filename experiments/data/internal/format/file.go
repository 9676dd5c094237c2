package format

import (
	"archive/tar"
	"compress/bzip2"
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// ReadPath reads a file, a folder of images, or for "-" the standard input.
func ReadPath(path string, o Options, into Sink) error {
	if path == "-" {
		return readFile(os.Stdin, "", o, into)
	}
	if isFolder(path) {
		return readImageFolder(path, o, into)
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return readFile(file, filepath.Base(path), o, into)
}

// Read unwraps r as the file's name says, and reads what is inside.
func Read(r io.Reader, name string, o Options, into Sink) error {
	name = strings.ToLower(name)
	inner := strings.TrimSuffix(name, filepath.Ext(name))
	switch filepath.Ext(name) {
	case ".tgz":
		return Read(r, inner+".tar.gz", o, into)
	case ".gz":
		unpacked, err := gzip.NewReader(r)
		if err != nil {
			return fmt.Errorf("%w; if the file is not compressed, take .gz off its name", err)
		}
		return Read(unpacked, inner, o, into)
	case ".bz2":
		return Read(bzip2.NewReader(r), inner, o, into)
	case ".zip":
		return readZip(newInput(r), o, into)
	case ".tar":
		return readTar(tar.NewReader(r), o, into)
	}
	return readPlain(r, name, o, into)
}
