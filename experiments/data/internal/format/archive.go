package format

import (
	"archive/tar"
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
)

func openZip(in input) (*zip.Reader, error) {
	at, size, err := in.whole()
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
func readZip(in input, o Options, into Sink) error {
	archive, err := openZip(in)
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
	return Read(member, files[0].Name, o, into)
}

// readTar reads the images of an archive or, if o.Members is set, those members.
func readTar(archive *tar.Reader, o Options, into Sink) error {
	images := imageSet{options: o}
	for {
		member, err := archive.Next()
		switch {
		case errors.Is(err, io.EOF) && o.Members != "":
			return nil
		case errors.Is(err, io.EOF):
			return images.read(into)
		case err != nil:
			return err
		case o.Members != "" && strings.Contains(member.Name, o.Members):
			err = Read(archive, member.Name, o, into)
		case o.Members != "" || member.Typeflag == tar.TypeDir:
		case member.Typeflag == tar.TypeReg && isImage(member.Name):
			err = images.add(archive, member.Name, 0)
		default:
			images.skip(member.Name)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", member.Name, err)
		}
	}
}
