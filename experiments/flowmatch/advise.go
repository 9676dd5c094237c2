package flowmatch

import (
	"github.com/reef/reef/experiments"
	"github.com/reef/reef/experiments/data"
)

// Advise chooses a network and a length of training that take minutes.
func (c Config) Advise(all *experiments.Config, s data.Survey) []string {
	c.Conditional = s.Labelled
	if s.Image != nil {
		const foldedSide, fewImages = 16, 1000
		c.Patch = min(16, (max(s.Image[1], s.Image[2])+foldedSide-1)/foldedSide)
		all.Model, all.Train.Batch, all.Train.Steps = c, 32, 4000
		if s.Rows >= fewImages {
			return nil
		}
		all.Validate.Keep = "last" // the validation error is least while the samples are still blotches
		return []string{"with so few images, samples may come close to them; the report shows each beside the nearest"}
	}
	c.Pairing, c.Steps = "independent", 50 // optimal pairs gain little in many columns
	const manyRows = 5000
	if s.Rows >= manyRows {
		c.CategoryBlur = 0.5
	}
	all.Model, all.Data.Quantile = c, true
	const narrow = 50 // columns, each of which may become 20 one-hot columns
	if s.Width <= narrow {
		all.Data.Levels = 20
	}
	var notes []string
	if s.HasGaps() {
		all.Data.Gaps = data.MarkGaps
		notes = append(notes, `samples will have gaps as often as the file does; for none, set data.gaps = "fill"`)
	}
	const passes = 80 // more would learn a small table by heart
	all.Train.Batch, all.Train.Steps, all.Validate.Rows = 256, min(max(passes*s.Rows/256, 1000), 10_000), 2048
	return notes
}
