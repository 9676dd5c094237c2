package format

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"image"
	"image/color"
	_ "image/jpeg" // for image.Decode
	_ "image/png"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/image/draw"
	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/settings"
)

// maxPixels bounds one image file.
const maxPixels = 1 << 27

// A picture is an image file, cropped and resized. Its label is the name of its folder.
type picture struct {
	name   string
	pixels *image.RGBA
}

func isImage(name string) bool {
	return !hidden(name) && slices.Contains([]string{".jpg", ".jpeg", ".png"}, strings.ToLower(path.Ext(name)))
}

func readImageFolder(dir string, o Options, into Sink) error {
	if o.Stream {
		return errNoStream("a folder of images")
	}
	var pictures []picture
	files, held := os.DirFS(dir), 0
	err := fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !isImage(name) {
			return err
		}
		file, err := os.Open(filepath.Join(dir, name))
		if err != nil {
			return err
		}
		defer file.Close()
		p, err := readPicture(file, name, o)
		if err != nil {
			return &fs.PathError{Path: file.Name(), Err: err}
		}
		pictures = append(pictures, p)
		held += len(p.pixels.Pix)
		if held > MaxValues {
			return fmt.Errorf("the images are over the limit of %d values; set data.resize", MaxValues)
		}
		return sameSize(pictures[0], p)
	})
	if err != nil {
		return err
	}
	return addPictures(pictures, o, into)
}

func sameSize(first, p picture) error {
	a, b := first.pixels.Rect.Size(), p.pixels.Rect.Size()
	if a != b {
		return settings.Errorf("data.resize", "%s is %d×%d and %s is %d×%d; set one size for all", first.name, a.Y, a.X, p.name, b.Y, b.X)
	}
	return nil
}

// average gives each new pixel the mean of those that it covers.
var average = &draw.Kernel{Support: 0.5 + 1e-9, At: func(float64) float64 { return 1 }}

func readPicture(r io.Reader, name string, o Options) (picture, error) {
	var head bytes.Buffer
	about, _, err := image.DecodeConfig(io.TeeReader(r, &head))
	if err == nil && about.Width*about.Height > maxPixels {
		return picture{}, fmt.Errorf("the image claims %d×%d pixels, over the limit of %d", about.Height, about.Width, maxPixels)
	}
	var source image.Image
	if err == nil {
		source, _, err = image.Decode(io.MultiReader(&head, r))
	}
	if err != nil {
		return picture{}, fmt.Errorf("this is no whole JPEG or PNG (%s); mend or remove it", err.Error())
	}
	area := source.Bounds()
	if o.Crop != (image.Point{}) {
		if o.Crop.X > area.Dx() || o.Crop.Y > area.Dy() {
			return picture{}, settings.Errorf("data.crop", "the image is only %d×%d; crop less", area.Dy(), area.Dx())
		}
		area = image.Rectangle{Max: o.Crop}.Add(area.Min.Add(area.Size().Sub(o.Crop).Div(2)))
	}
	pixels := image.NewRGBA(image.Rectangle{Max: cmp.Or(o.Resize, area.Size())})
	average.Scale(pixels, pixels.Rect, source, area, draw.Src, nil)
	return picture{name, pixels}, nil
}

// addPictures adds the images in the order of their names. They get one channel if none has colour.
func addPictures(pictures []picture, o Options, into Sink) error {
	if len(pictures) == 0 {
		return errors.New("it holds no JPEG or PNG; name a folder of those, or a data file")
	}
	slices.SortFunc(pictures, func(a, b picture) int { return strings.Compare(a.name, b.name) })
	channels := 3
	if o.Grey || !slices.ContainsFunc(pictures, picture.coloured) {
		channels = 1
	}
	channels = cmp.Or(o.Like.Channels, channels)
	size := pictures[0].pixels.Rect.Size()
	if err := into.Begin(Layout{Shape: []int{channels, size.Y, size.X}, Type: tensor.Uint8, Range: [2]float64{0, 255}}); err != nil {
		return err
	}
	plane := size.X * size.Y
	row := make([]float64, channels*plane)
	for _, p := range pictures {
		if err := sameSize(pictures[0], p); err != nil {
			return err
		}
		for i := range plane {
			rgb := p.pixels.Pix[4*i:]
			if channels == 1 {
				row[i] = float64(color.GrayModel.Convert(color.RGBA{rgb[0], rgb[1], rgb[2], 255}).(color.Gray).Y)
			} else {
				row[i], row[plane+i], row[2*plane+i] = float64(rgb[0]), float64(rgb[1]), float64(rgb[2])
			}
		}
		if err := into.Add(Row{Numbers: row, Label: path.Base(path.Dir(p.name))}); err != nil {
			return err
		}
	}
	return nil
}

func (p picture) coloured() bool {
	for rgba := range slices.Chunk(p.pixels.Pix, 4) {
		if rgba[0] != rgba[1] || rgba[1] != rgba[2] {
			return true
		}
	}
	return false
}
