package report

import (
	"image/color"
	"math"
	"slices"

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
		points := make(plotter.XYs, len(cloud.X))
		for j := range points {
			points[j] = plotter.XY{X: cloud.X[j], Y: cloud.Y[j]}
		}
		c.plot.Add(dots(points, faint(palette[i], 120), 1.4))
		c.explain(cloud.Label, dots(nil, palette[i], 2.5))
	}
	x, y := &c.plot.X, &c.plot.Y
	dx, dy := 0.08*(x.Max-x.Min), 0.08*(y.Max-y.Min)
	x.Min, x.Max, y.Min, y.Max = x.Min-dx, x.Max+dx, y.Min-dy, y.Max+dy
	if density == nil || dx <= 0 || dy <= 0 {
		return c
	}
	g := &field{x0: x.Min, x1: x.Max, y0: y.Min, y1: y.Max}
	for at := range g.values {
		g.values[at] = density(g.X(at%fieldSide), g.Y(at/fieldSide))
	}
	if levels := g.levels(0.95, 0.75, 0.5, 0.25); len(levels) > 0 {
		contours := plotter.NewContour(g, levels, nil)
		contours.LineStyles = []draw.LineStyle{{Color: palette[1], Width: 1}}
		c.plot.Add(contours)
		c.explain("model density", &plotter.Line{LineStyle: contours.LineStyles[0]})
	}
	return c
}

const fieldSide = 90

// A field is a density on a grid.
type field struct {
	x0, x1, y0, y1 float64
	values         [fieldSide * fieldSide]float64
}

func (*field) Dims() (int, int)     { return fieldSide, fieldSide }
func (f *field) Z(c, r int) float64 { return f.values[r*fieldSide+c] }
func (f *field) X(c int) float64    { return f.x0 + (f.x1-f.x0)*float64(c)/(fieldSide-1) }
func (f *field) Y(r int) float64    { return f.y0 + (f.y1-f.y0)*float64(r)/(fieldSide-1) }

// levels returns the heights above which the given shares of the mass lie; the shares must fall.
func (f *field) levels(shares ...float64) (levels []float64) {
	sorted, total, below := slices.Sorted(slices.Values(f.values[:])), 0.0, 0.0
	for _, v := range sorted {
		total += v
	}
	for i, v := range sorted[1:] {
		if below += v; len(levels) < len(shares) && below > (1-shares[len(levels)])*total && v > sorted[i] {
			levels = append(levels, (v+sorted[i])/2) // between two values, so that no line passes through a node
		}
	}
	return levels
}

// Histogram compares the X of clouds, as densities on shared bins.
func Histogram(label string, clouds ...Cloud) Drawing {
	const bins = 40
	c, low, high := newChart(label, "density", 3.1*vg.Inch), math.Inf(1), math.Inf(-1)
	for _, cloud := range clouds {
		low, high = min(low, slices.Min(cloud.X)), max(high, slices.Max(cloud.X))
	}
	width := max(high-low, 1e-9) / bins
	for i, cloud := range clouds {
		steps := make(plotter.XYs, bins+1)
		for b := range steps {
			steps[b].X = low + float64(b)*width
		}
		for _, x := range cloud.X {
			steps[min(int((x-low)/width), bins-1)].Y += 1 / (width * float64(len(cloud.X)))
		}
		line := &plotter.Line{XYs: steps, StepStyle: plotter.PostStep, FillColor: faint(palette[i], 45), LineStyle: draw.LineStyle{Color: palette[i], Width: 1}}
		c.plot.Add(line)
		c.explain(cloud.Label, line)
	}
	return c
}
