package figure

import (
	"github.com/reef/reef/experiments/report"
)

// SamplesName is the Name of the figure of samples.
const SamplesName = "samples"

// shownRows is the number of samples that figures of a table take.
const shownRows = 1000

// samples draws a grid of images, or points over some training rows.
func samples(m Model) (*report.Figure, error) {
	if m.Sample == nil {
		return nil, nil
	}
	n, caption := shownRows, "Samples from the model, with training rows."+m.viewNote()
	if m.Space.Image != nil {
		n, caption = shownImages, "Drawn at random from the model."
	}
	rows, err := m.Sample(n)
	if err != nil {
		return nil, err
	}
	drawing, err := m.Draw(rows)
	return &report.Figure{Name: SamplesName, Title: "Samples", Caption: caption, Drawing: drawing}, err
}
