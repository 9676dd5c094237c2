package format

import (
	"image"
	"image/color"
)

// A view shows an image upright, and on a background of black or white. The image's bounds must start at 0.
type view struct {
	image.RGBA64Image
	orientation int // as in EXIF: 1 to 4 keep the axes, and 5 to 8 swap them; 0 is as 1
	onWhite     bool
}

func (v view) background() string {
	if v.onWhite {
		return "white"
	}
	return "black"
}

func (v view) Bounds() image.Rectangle {
	area := v.RGBA64Image.Bounds()
	if v.orientation >= 5 {
		return image.Rect(0, 0, area.Dy(), area.Dx())
	}
	return area
}

func (v view) At(x, y int) color.Color { return v.RGBA64At(x, y) }

func (v view) RGBA64At(x, y int) color.RGBA64 {
	if v.orientation >= 5 {
		x, y = y, x
	}
	end := v.RGBA64Image.Bounds().Max
	switch v.orientation {
	case 2, 8:
		x = end.X - 1 - x
	case 3, 7:
		x, y = end.X-1-x, end.Y-1-y
	case 4, 6:
		y = end.Y - 1 - y
	}
	c := v.RGBA64Image.RGBA64At(x, y) // multiplied by its alpha, which lays it on black
	if v.onWhite {
		through := 0xffff - c.A
		return color.RGBA64{c.R + through, c.G + through, c.B + through, 0xffff}
	}
	return c
}

// hasDarkInk reports whether more of an image would vanish on black than on white.
func hasDarkInk(m image.RGBA64Image) bool {
	dark, light := 0, 0
	for _, c := range pixelsOf(m) {
		switch {
		case max(c.R, c.G, c.B) < c.A/8:
			dark += int(c.A)
		case min(c.R, c.G, c.B) > c.A-c.A/8:
			light += int(c.A)
		}
	}
	return dark > light
}
