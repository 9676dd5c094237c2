package report

import (
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// A Cloud is points in a plane. For a Histogram it has no Y.
type Cloud struct {
	Label string
	X, Y  []float64
}

func dots(points plotter.XYs, ink color.Color, radius vg.Length) *plotter.Scatter {
	return &plotter.Scatter{XYs: points, GlyphStyle: draw.GlyphStyle{Color: ink, Radius: radius, Shape: draw.CircleGlyph{}}}
}

// Plane draws clouds and, unless density is nil, the contours that enclose 25, 50, 75 and 95% of its mass in view.
func Plane(xLabel, yLabel string, density func(x, y float64) float64, clouds ...Cloud) Drawing {
	c := newChart(xLabel, yLabel, 3.9*vg.Inch)
	for i, cloud := range clouds {
		c.plot.Add(dots(cloud.points(), faint(palette[i%len(palette)], 120), 1.4))
		c.explain(cloud.Label, dots(nil, palette[i%len(palette)], 2.5))
	}
	x, y := &c.plot.X, &c.plot.Y
	dx, dy := 0.08*(x.Max-x.Min), 0.08*(y.Max-y.Min)
	x.Min, x.Max, y.Min, y.Max = x.Min-dx, x.Max+dx, y.Min-dy, y.Max+dy
	if density == nil || dx <= 0 || dy <= 0 {
		return c
	}
	lines := newContours(density, x.Min, x.Max, y.Min, y.Max, 0.95, 0.75, 0.5, 0.25)
	c.plot.Add(lines)
	c.explain("model density", &plotter.Line{LineStyle: lines.style})
	return c
}

// Histogram compares the X of clouds, as densities on shared bins.
func Histogram(label string, clouds ...Cloud) Drawing {
	const bins = 40
	c, low, high := newChart(label, "density", 3.1*vg.Inch), math.Inf(1), math.Inf(-1)
	for _, cloud := range clouds {
		low, high = min(low, slices.Min(cloud.X)), max(high, slices.Max(cloud.X))
	}
	width := max(high-low, 1e-9) / bins
	edges := floats.Span(make([]float64, bins+1), low, low+bins*width)
	for i, cloud := range clouds {
		heights := make([]float64, bins)
		for _, x := range cloud.X {
			heights[min(int((x-low)/width), bins-1)] += 1 / (width * float64(len(cloud.X)))
		}
		c.addSteps(i, cloud.Label, edges, heights)
	}
	return c
}
