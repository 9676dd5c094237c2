package report

import (
	"fmt"
	"image/color"
	"io"
	"strings"
	"sync"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"
	"gonum.org/v1/plot/vg/vgpdf"
	"gonum.org/v1/plot/vg/vgsvg"
)

// palette is that of Okabe and Ito, which the colour-blind can tell apart.
var palette = []color.NRGBA{
	{0, 114, 178, 255}, {213, 94, 0, 255}, {0, 158, 115, 255}, {204, 121, 167, 255},
	{230, 159, 0, 255}, {86, 180, 233, 255}, {40, 40, 40, 255}, {150, 150, 150, 255},
}

func faint(c color.NRGBA, alpha uint8) color.NRGBA {
	c.A = alpha
	return c
}

// shorten puts text on one line, and cuts it with an ellipsis to a length of most characters.
func shorten(text string, most int) string {
	letters := []rune(strings.Join(strings.Fields(text), " "))
	if len(letters) > most {
		return string(letters[:most-1]) + "…"
	}
	return string(letters)
}

// A chart is a plot with its legend below it, where it hides nothing.
type chart struct {
	plot          *plot.Plot
	legend        plot.Legend
	entries       int
	width, height vg.Length
}

const chartWidth, legendLine = 4.8 * vg.Inch, vg.Length(13)

func newChart(xLabel, yLabel string, height vg.Length) *chart {
	p, ink := plot.New(), color.Gray{Y: 60}
	sans := func(size vg.Length) font.Font { return font.Font{Typeface: "Liberation", Variant: "Sans", Size: size} }
	p.X.Label.Text, p.Y.Label.Text = xLabel, yLabel
	for _, axis := range []*plot.Axis{&p.X, &p.Y} {
		axis.Label.TextStyle.Font, axis.Tick.Label.Font = sans(10), sans(9)
		axis.Color, axis.Tick.Color, axis.Tick.Label.Color = ink, ink, ink
		axis.Label.Padding, axis.Padding, axis.Tick.Length, axis.Tick.Marker = 4, 3, 4, roundTicks{}
	}
	grid := plotter.NewGrid()
	grid.Horizontal.Color, grid.Vertical.Color = color.Gray{Y: 232}, color.Gray{Y: 232}
	p.Add(grid)

	c := &chart{plot: p, legend: plot.NewLegend(), width: chartWidth, height: height}
	c.legend.TextStyle.Font, c.legend.Left, c.legend.Top, c.legend.XOffs, c.legend.Padding = sans(9), true, true, 40, 2.5
	return c
}

func (c *chart) explain(label string, mark plot.Thumbnailer) {
	if label != "" {
		c.legend.Add(label, mark)
		c.entries++
	}
}

// Formats returns SVG and PDF, but only SVG for a small chart: a report has dozens of those, and each PDF holds 200 kB of fonts.
func (c *chart) Formats() []string {
	if c.width == smallWidth {
		return []string{"svg"}
	}
	return []string{"svg", "pdf"}
}

// drawing guards the plot library's caches of fonts.
var drawing sync.Mutex

func (c *chart) Encode(w io.Writer, format string) (err error) {
	drawing.Lock()
	defer drawing.Unlock()
	defer func() {
		cause := recover()
		if cause != nil {
			err = fmt.Errorf("cannot draw a plot: %v", cause)
		}
	}()
	below := vg.Length(c.entries)*legendLine + 4
	var canvas vg.CanvasWriterTo
	switch format {
	case "svg":
		canvas = svgCanvas{vgsvg.New(c.width, c.height+below)}
	case "pdf":
		canvas = pdfCanvas{vgpdf.New(c.width, c.height+below)}
	default:
		canvas = vgimg.PngCanvas{Canvas: vgimg.NewWith(vgimg.UseWH(c.width, c.height+below), vgimg.UseDPI(160))}
	}
	area := draw.New(canvas)
	c.plot.Draw(draw.Crop(area, 2, -8, below, -6))
	c.legend.Draw(draw.Crop(area, 0, 0, 0, -c.height-2))
	_, err = canvas.WriteTo(w)
	return err
}

// An svgCanvas names fonts whose letters are as wide as those of Liberation Sans, which few viewers have.
type svgCanvas struct{ *vgsvg.Canvas }

func (s svgCanvas) WriteTo(w io.Writer) (int64, error) {
	var svg strings.Builder
	_, _ = s.Canvas.WriteTo(&svg) // a Builder does not fail
	n, err := io.WriteString(w, strings.ReplaceAll(svg.String(), "font-family:Liberation Sans;", "font-family:Liberation Sans,Arial,Helvetica,sans-serif;"))
	return int64(n), err
}

// pdfCanvas works around two faults of the plot library's PDF canvas: its fonts expect Windows-1252 rather than UTF-8,
// and it darkens translucent colours.
type pdfCanvas struct{ *vgpdf.Canvas }

func (p pdfCanvas) FillString(face font.Face, at vg.Point, text string) {
	text, _ = encoding.ReplaceUnsupported(charmap.Windows1252.NewEncoder()).String(text)
	p.Canvas.FillString(face, at, text)
}

func (p pdfCanvas) SetColor(c color.Color) {
	if straight, ok := c.(color.NRGBA); ok {
		c = color.RGBA(straight) // the same numbers, so that alpha is not multiplied in
	}
	p.Canvas.SetColor(c)
}
