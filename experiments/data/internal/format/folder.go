package format

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
)

func readImageFolder(dir string, o Options, into Sink) error {
	if o.Stream {
		return errNoStream("a folder of images")
	}
	set := imageSet{options: o}
	names, err := listImages(dir, set.skip)
	if err != nil {
		return err
	}
	for _, name := range names {
		file, err := os.Open(filepath.Join(dir, name))
		if err != nil {
			return err
		}
		err = set.add(file, name, len(names))
		_ = file.Close() // it was only read
		if err != nil {
			return &fs.PathError{Path: file.Name(), Err: err}
		}
	}
	return set.read(into)
}

// listImages returns the images below root, by their names from there, and gives all other names to skip.
// It follows links, but enters each folder once, and by its own name if that is below root.
func listImages(root string, skip func(name string)) (names []string, _ error) {
	entered := map[string]bool{}
	folders, links := []string{"."}, []string(nil)
	for len(folders)+len(links) > 0 {
		if len(folders) == 0 {
			folders, links = links[:1:1], links[1:]
		}
		folder := folders[0]
		folders = folders[1:]
		place, err := realPath(filepath.Join(root, folder))
		if err != nil {
			return nil, err
		}
		if entered[place] {
			skip(folder)
			continue
		}
		entered[place] = true
		entries, err := os.ReadDir(place)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			name := path.Join(folder, entry.Name())
			switch {
			case hidden(name):
				skip(name)
			case entry.IsDir():
				folders = append(folders, name)
			case !entry.Type().IsRegular() && isFolder(filepath.Join(root, name)):
				links = append(links, name)
			case isImage(name):
				names = append(names, name)
			default:
				skip(name)
			}
		}
	}
	return names, nil
}

func realPath(path string) (string, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(absolute)
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
