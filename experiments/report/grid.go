package report

import (
	"image"
	"image/color"
	"image/png"
	"io"
	"math"

	"golang.org/x/image/draw"
	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/dense"
)

// A Picture is a Drawing made of pixels.
type Picture struct{ image.Image }

// Formats is PNG alone.
func (Picture) Formats() []string { return []string{"png"} }

// Encode writes a PNG. A run writes many, so it compresses them lightly, which is several times as quick.
func (p Picture) Encode(w io.Writer, _ string) error {
	encoder := png.Encoder{CompressionLevel: png.BestSpeed}
	return encoder.Encode(w, p.Image)
}

// Single draws one row as an image. shape is its channels (1 or 3), height and width. The value low is black, and high is white.
func Single(row *tensor.Dense, shape [3]int, low, high float64) Picture {
	channels, height, width := shape[0], shape[1], shape[2]
	picture := image.NewRGBA(image.Rect(0, 0, width, height))
	for at := range height * width {
		level := func(channel int) uint8 {
			v := dense.At(row, channel%channels*height*width+at)
			return uint8(math.Round(255 * min(max((v-low)/max(high-low, 1e-300), 0), 1)))
		}
		picture.SetRGBA(at%width, at/width, color.RGBA{level(0), level(1), level(2), 255})
	}
	return Picture{picture}
}

// Grid draws each row as Single does, and lays the images out in a roughly square grid. Small images are enlarged.
func Grid(rows *tensor.Dense, shape [3]int, low, high float64) Picture {
	return GridOf(int(math.Ceil(math.Sqrt(float64(dense.Rows(rows))))), rows, shape, low, high)
}

// GridOf is like Grid, with the given number of images across.
func GridOf(across int, rows *tensor.Dense, shape [3]int, low, high float64) Picture {
	height, width, n := shape[1], shape[2], dense.Rows(rows)
	across = max(1, across)
	zoom := max(1, min(64/max(height, width), 2048/(across*max(height, width))))
	gap := 2 * zoom
	pitch := image.Pt(zoom*width+gap, zoom*height+gap)

	grid := image.NewRGBA(image.Rect(0, 0, across*pitch.X+gap, (n+across-1)/across*pitch.Y+gap))
	draw.Draw(grid, grid.Bounds(), image.NewUniform(color.Black), image.Point{}, draw.Src)
	for i := range n {
		one, corner := Single(dense.Strip(rows, i, i+1), shape, low, high), image.Pt(gap+i%across*pitch.X, gap+i/across*pitch.Y)
		draw.NearestNeighbor.Scale(grid, image.Rect(0, 0, zoom*width, zoom*height).Add(corner), one.Image, one.Bounds(), draw.Src, nil)
	}
	if shape[0] == 1 {
		return Picture{redChannel(grid)} // a grey PNG is smaller, and several times as quick to write
	}
	return Picture{grid}
}

func redChannel(picture *image.RGBA) *image.Gray {
	grey := image.NewGray(picture.Bounds())
	for i := range grey.Pix {
		grey.Pix[i] = picture.Pix[4*i]
	}
	return grey
}

// Beside lays pictures out from left to right, with white between them.
func Beside(pictures ...image.Image) Picture {
	const gap = 12
	var size image.Point
	for _, p := range pictures {
		size = image.Pt(size.X+p.Bounds().Dx()+gap, max(size.Y, p.Bounds().Dy()))
	}
	row, left := image.NewRGBA(image.Rect(0, 0, max(0, size.X-gap), size.Y)), 0
	draw.Draw(row, row.Bounds(), image.White, image.Point{}, draw.Src)
	for _, p := range pictures {
		draw.Draw(row, image.Rect(left, 0, left+p.Bounds().Dx(), size.Y), p, p.Bounds().Min, draw.Src)
		left += p.Bounds().Dx() + gap
	}
	return Picture{row}
}
