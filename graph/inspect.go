package graph

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/reef/reef/internal/op"
)

// A Timing is the time that a Function has spent in one operation, or in one fused chain of them.
type Timing struct {
	Operation string // such as "MatMul" or "Add+ReLU"
	Shape     string // of its result
	Place     string // the line that built it
	Total     time.Duration
}

// Profile lists where the runs so far have spent their time, the most first. It is empty without Options.Profile.
func (f *Function) Profile() (timings []Timing) {
	for _, p := range f.programs {
		for _, t := range p.Timings() {
			if t.Total > 0 {
				timings = append(timings, Timing{strings.Join(t.Operations, "+"), fmt.Sprint(t.Shape), t.Site.String(), t.Total})
			}
		}
	}
	slices.SortStableFunc(timings, func(a, b Timing) int { return cmp.Compare(b.Total, a.Total) })
	return timings
}

// WriteDOT draws, in Graphviz's language, the first trace of each function that has
// compiled. Inputs and parameters are blue, gradients orange, and outputs have a double border.
func WriteDOT(w io.Writer, functions ...*Function) error {
	var dot strings.Builder
	dot.WriteString("digraph reef {\n  node [shape=box, style=filled, fillcolor=white, fontname=Helvetica, fontsize=10]\n")
	for i, f := range functions {
		if len(f.programs) > 0 {
			fmt.Fprintf(&dot, "  subgraph cluster%d {\n    color=gray\n%s  }\n", i, f.programs[0].dot(fmt.Sprint("f", i)))
		}
	}
	_, err := io.WriteString(w, dot.String()+"}\n")
	return err
}

func (p *program) dot(prefix string) string {
	var dot strings.Builder
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace
	for _, n := range op.Order(p.outputs...) {
		label, _, _ := strings.Cut(n.Name(), "#")
		style, site := `, fillcolor="#d6e9f8"`, op.SiteOf(n)
		if n.Op() != nil {
			label, style = n.Op().String(), ""
		} else if label == "constant" {
			style = ", color=gray, fontcolor=gray"
		}
		if site.Gradient {
			style = `, fillcolor="#fde3cf"`
		}
		if slices.Contains(p.outputs, n) {
			style += ", peripheries=2"
		}
		fmt.Fprintf(&dot, "    %sn%d [label=\"%s\\n%v\", tooltip=\"%s\"%s]\n", prefix, n.ID(), quote(label), n.Shape(), quote(site.String()), style)
		for _, operand := range op.Operands(n) {
			fmt.Fprintf(&dot, "    %[1]sn%d -> %[1]sn%[3]d\n", prefix, operand.ID(), n.ID())
		}
	}
	return dot.String()
}
