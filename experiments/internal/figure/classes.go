package figure

import (
	"fmt"
	"strings"

	"gorgonia.org/tensor"

	"github.com/reef/reef/experiments/report"
	"github.com/reef/reef/internal/dense"
)

// classes draws samples of the first classes: a row of images for each, or else a cloud.
func classes(m Model) (*report.Figure, error) {
	if m.SampleClass == nil {
		return nil, nil
	}
	shown, each := min(len(m.Space.Classes), 8), 150 // as many as there are colours
	if m.Space.Image != nil {
		shown, each = min(len(m.Space.Classes), 20), 10
	}
	names, samples := m.Space.Classes[:shown], make([]*tensor.Dense, shown)
	for class := range names {
		var err error
		if samples[class], err = m.SampleClass(class, each); err != nil {
			return nil, err
		}
	}
	f := &report.Figure{Name: "classes", Title: "Samples by class", Caption: "Samples of each class."}
	if shown < len(m.Space.Classes) {
		f.Caption = fmt.Sprintf("Samples of the first %d of %d classes.", shown, len(m.Space.Classes))
	}
	if m.Space.Image == nil {
		f.Drawing = m.clouds(m.known(), names, samples...)
		f.Caption += m.viewNote()
		return f, nil
	}
	all := samples[0]
	for _, more := range samples[1:] {
		all = dense.Join(all, more)
	}
	f.Caption += " Each column has one noise. From the top: " + strings.Join(names, ", ") + "."
	f.Drawing = report.GridOf(each, all, [3]int(m.Space.Image), m.Space.Range[0], m.Space.Range[1])
	return f, nil
}
