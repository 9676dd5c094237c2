package format

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/memory"
	"github.com/reef/reef/internal/settings"
)

const smallerImages = "set data.resize to a smaller size"

var imageExtensions = []string{".jpg", ".jpeg", ".jfif", ".png", ".bmp", ".tif", ".tiff", ".webp"}

func isImage(name string) bool {
	return !hidden(name) && slices.Contains(imageExtensions, strings.ToLower(path.Ext(name)))
}

// An imageSet gathers the images of a folder or an archive.
type imageSet struct {
	options  Options
	pictures []picture
	skipped  []string // the names of all else
}

// skip notes a name that is passed over, unless macOS added it.
func (s *imageSet) skip(name string) {
	base := path.Base(name)
	if base != ".DS_Store" && base != "__MACOSX" && !strings.HasPrefix(base, "._") {
		s.skipped = append(s.skipped, name)
	}
}

// add reads an image. expected is the number of all, or 0 if that is not known.
func (s *imageSet) add(r io.Reader, name string, expected int) error {
	p, err := readPicture(r, name, s.options)
	if err != nil {
		return err
	}
	s.pictures = append(s.pictures, p)
	first, size := s.pictures[0], p.size()
	if first.size() != size {
		return settings.Errorf("data.resize", "it is %d×%d, and %s is %d×%d; set one size for all", size.Y, size.X, first.name, first.size().Y, first.size().X)
	}
	if len(s.pictures) > 1 || expected == 0 {
		return nil
	}
	what := fmt.Sprintf("%d images of %d×%d", expected, size.Y, size.X)
	return memory.Check(float64(expected)*float64(size.X*size.Y)*p.pixelBytes(), what, smallerImages)
}

// read adds the images in the order of their names, each labelled by its folder. They get one channel if none has colour.
func (s *imageSet) read(into Sink) error {
	if len(s.pictures) == 0 {
		return errors.New("it holds no JPEG or PNG, nor BMP, TIFF or WebP; name a folder of those, a data file, or a pattern such as parts/*.csv")
	}
	slices.SortFunc(s.pictures, func(a, b picture) int { return strings.Compare(a.name, b.name) })
	s.warn()
	channels := 3
	switch {
	case s.options.Like.Width > 0 && s.options.Image != nil:
		channels = s.options.Image[0]
	case s.options.Grey || !slices.ContainsFunc(s.pictures, picture.coloured):
		channels = 1
	}
	size := s.pictures[0].size()
	layout := Layout{Shape: []int{channels, size.Y, size.X}, Type: tensor.Uint8, Range: [2]float64{0, 255}, Rows: len(s.pictures), Pictures: true, Smaller: smallerImages}
	if slices.ContainsFunc(s.pictures, picture.deep) {
		layout.Type = tensor.Float32
	}
	if err := into.Begin(layout); err != nil {
		return err
	}
	row := make([]float64, layout.Width())
	for _, p := range s.pictures {
		p.planes(row)
		if err := into.Add(Row{Numbers: row, Label: path.Base(path.Dir(p.name))}); err != nil {
			return err
		}
	}
	return nil
}

// warn counts what was left out or filled in.
func (s *imageSet) warn() {
	count := func(names []string, what string) {
		if len(names) > 0 {
			s.options.warnf("%s: %d, such as %q", what, len(names), slices.Min(names))
		}
	}
	count(s.skipped, "passed over as hidden, read already, or no JPEG, PNG, BMP, TIFF or WebP")
	byNote := map[string][]string{}
	for _, p := range s.pictures {
		for _, note := range p.notes {
			byNote[note] = append(byNote[note], p.name)
		}
	}
	for _, note := range slices.Sorted(maps.Keys(byNote)) {
		count(byNote[note], note)
	}
}
