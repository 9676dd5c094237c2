package figure

import (
	"github.com/reef/reef/experiments/report"
)

// neighbours sets samples beside their nearest training images.
func neighbours(m Model) (*report.Figure, error) {
	if m.Nearest == nil {
		return nil, nil
	}
	drawing, err := m.DrawPairs("samples", m.Sampled, "nearest", m.Nearest)
	return &report.Figure{
		Name: "neighbours", Title: "Nearest training images", Drawing: drawing,
		Caption: "Each sample has its nearest training image on its right. Twins would mean that the model copies.",
	}, err
}
