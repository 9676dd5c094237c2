package figure

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/stat"
	"gorgonia.org/tensor"

	"github.com/reef/reef/experiments/report"
	"github.com/reef/reef/internal/dense"
)

// maxClusters bounds the clusters and classes in a table, and maxColours the clouds in a plot.
const maxClusters, maxColours = 20, 8

// A clustering gives each of some training rows its likeliest component.
type clustering struct {
	Model
	rows      *tensor.Dense
	component []int
	sizes     []int
	shown     []int // the largest components that have a row, largest first
}

// clusters describes the components of a mixture by their rows.
func clusters(m Model) (*report.Section, error) {
	if m.Cluster == nil || m.Space.Image != nil {
		return nil, nil
	}
	rows := m.known()
	component, components, err := m.Cluster(rows)
	if err != nil || components < 2 {
		return nil, err
	}
	c := clustering{Model: m, rows: rows, component: component, sizes: counts(component, components)}
	c.shown = slices.DeleteFunc(commonest(c.sizes), func(k int) bool { return c.sizes[k] == 0 })
	s := &report.Section{
		Title:   "Clusters",
		Caption: fmt.Sprintf("Each of %d training rows goes to its likeliest component, numbered as by reef score. Of %d components, %d get a row.", len(component), components, len(c.shown)),
	}
	if len(c.shown) > maxClusters {
		c.shown = c.shown[:maxClusters]
		s.Caption += fmt.Sprintf(" The tables show the largest %d.", maxClusters)
	}
	s.Tables = []report.Table{c.means()}
	if len(m.numbers()) > 0 {
		s.Figures = []report.Figure{c.points()}
	}
	if len(m.Labels) == len(component) && len(m.Space.Classes) > 1 {
		s.Tables = append(s.Tables, c.crossTable())
	}
	return s, nil
}

// members returns the rows of the given components.
func (c clustering) members(components ...int) (rows []int) {
	for i, k := range c.component {
		if slices.Contains(components, k) {
			rows = append(rows, i)
		}
	}
	return rows
}

func (c clustering) means() report.Table {
	t := report.Table{Caption: "The mean of each column, or its commonest category.", Header: []string{"component", "rows", "share"}, Labels: 1}
	width := min(c.Space.Width, maxColumns)
	if width < c.Space.Width {
		t.Caption += fmt.Sprintf(" These are the first %d of %d columns.", width, c.Space.Width)
	}
	for j := range width {
		t.Header = append(t.Header, c.Space.Name(j))
	}
	add := func(name string, rows *tensor.Dense) {
		cells := []string{name, strconv.Itoa(dense.Rows(rows)), percent(float64(dense.Rows(rows)) / float64(len(c.component)))}
		for j := range width {
			cells = append(cells, c.typical(j, observed(rows, j)))
		}
		t.Rows = append(t.Rows, cells)
	}
	for _, k := range c.shown {
		add(strconv.Itoa(k), dense.Take(c.rows, c.members(k)))
	}
	add("all", c.rows)
	return t
}

// typical is the commonest of some values of column j, or their mean to about a hundredth of the column's deviation.
func (c clustering) typical(j int, values []float64) string {
	if len(values) == 0 {
		return "-"
	}
	categories := c.field(j).Categories
	if categories != nil {
		each := counts(values, len(categories))
		top := commonest(each)[0]
		return fmt.Sprintf("%.28s (%.0f%%)", categories[top], 100*float64(each[top])/float64(len(values)))
	}
	mean, deviation := stat.Mean(values, nil), stat.PopStdDev(observed(c.rows, j), nil)
	if !(deviation > 1e-6 && deviation < 1e12) {
		return fmt.Sprintf("%.4g", mean)
	}
	return fmt.Sprintf("%.*f", max(0, 2-int(math.Round(math.Log10(deviation)))), mean)
}

func (c clustering) points() report.Figure {
	var labels []string
	var sets []*tensor.Dense
	order := commonest(c.sizes)
	for i, k := range c.shown {
		if i == maxColours-1 && len(c.shown) > maxColours {
			labels, sets = append(labels, "all others"), append(sets, dense.Take(c.rows, c.members(order[i:]...)))
			break
		}
		labels, sets = append(labels, fmt.Sprint("component ", k)), append(sets, dense.Take(c.rows, c.members(k)))
	}
	return report.Figure{Name: "clusters", Title: "Rows by cluster", Caption: "Training rows, in the colour of their component." + c.viewNote(), Drawing: c.clouds(c.rows, labels, sets...)}
}

func (c clustering) crossTable() report.Table {
	classes := commonest(counts(c.Labels, len(c.Space.Classes)))
	t := report.Table{
		Header: []string{"component"}, Labels: 1,
		Caption: fmt.Sprintf("Rows by component and label. The adjusted Rand index is %.3f, where 1 is full agreement and 0 is chance.", adjustedRand(c.component, c.Labels)),
	}
	if len(classes) > maxClusters {
		t.Caption += fmt.Sprintf(" These are the commonest %d of %d labels.", maxClusters, len(classes))
		classes = classes[:maxClusters]
	}
	slices.Sort(classes)
	for _, class := range classes {
		t.Header = append(t.Header, c.Space.Classes[class])
	}
	both := crossCounts(c.component, c.Labels)
	for _, k := range c.shown {
		cells := []string{strconv.Itoa(k)}
		for _, class := range classes {
			cells = append(cells, strconv.Itoa(both[[2]int{k, class}]))
		}
		t.Rows = append(t.Rows, cells)
	}
	return t
}

func crossCounts(a, b []int) map[[2]int]int {
	both := map[[2]int]int{}
	for i := range a {
		both[[2]int{a[i], b[i]}]++
	}
	return both
}

// adjustedRand (Hubert and Arabie 1985) counts the pairs of rows that both partitions put together,
// on a scale from 0, as by chance, to 1.
func adjustedRand(a, b []int) float64 {
	together := func(a, b []int) (pairs float64) {
		for _, n := range crossCounts(a, b) {
			pairs += float64(n * (n - 1) / 2)
		}
		return pairs
	}
	both, inA, inB := together(a, b), together(a, a), together(b, b)
	if 2*both == inA+inB { // the partitions are the same
		return 1
	}
	chance := inA * inB / float64(len(a)*(len(a)-1)/2)
	return (both - chance) / ((inA+inB)/2 - chance)
}
