package data

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// seekable returns r for a format that has its index at the end. Anything but a plain file is read into memory.
func seekable(r io.Reader) (io.ReaderAt, int64, error) {
	if file, ok := r.(*os.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			return file, info.Size(), nil
		}
	}
	contents, err := io.ReadAll(r)
	return bytes.NewReader(contents), int64(len(contents)), err
}

func openZip(r io.Reader) (*zip.Reader, error) {
	at, size, err := seekable(r)
	if err != nil {
		return nil, err
	}
	archive, err := zip.NewReader(at, size)
	if err != nil {
		return nil, errors.New("this is no zip archive, or only part of one; copy it again, or set data.format")
	}
	return archive, nil
}

// hidden reports the names that systems add to folders and archives, such as .DS_Store and __MACOSX.
func hidden(path string) bool {
	return slices.ContainsFunc(strings.Split(filepath.ToSlash(path), "/"), func(part string) bool {
		return part == "__MACOSX" || strings.HasPrefix(part, ".") && part != "."
	})
}

// readZip reads the one file of an archive.
func (c Config) readZip(r io.Reader, into *collector) error {
	archive, err := openZip(r)
	if err != nil {
		return err
	}
	files := slices.DeleteFunc(archive.File, func(f *zip.File) bool { return f.FileInfo().IsDir() || hidden(f.Name) })
	if len(files) != 1 || strings.HasSuffix(strings.ToLower(files[0].Name), ".zip") {
		return fmt.Errorf("the archive holds %d files; unpack it, and name the one to read", len(files))
	}
	member, err := files[0].Open()
	if err != nil {
		return err
	}
	return c.decode(member, strings.ToLower(files[0].Name), into)
}

// readTar reads the images of an archive or, for a named set, the members that it names.
func (c Config) readTar(archive *tar.Reader, into *collector) error {
	var pictures []picture
	for {
		member, err := archive.Next()
		switch {
		case errors.Is(err, io.EOF) && c.members != "":
			return nil
		case errors.Is(err, io.EOF):
			return c.addPictures(pictures, into)
		case err != nil:
			return err
		case c.members != "" && strings.Contains(member.Name, c.members):
			err = c.decode(archive, member.Name, into)
		case c.members == "" && isImage(member.Name):
			var p picture
			p, err = c.readPicture(member.Name, archive)
			pictures = append(pictures, p)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", member.Name, err)
		}
	}
}
