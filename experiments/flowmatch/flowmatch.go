// Package flowmatch is the model kind "flowmatch": flow matching (Lipman et al. 2023), which generates images or the rows
// of a table. A network learns the velocity of straight paths from noise at time 0 to the data at time 1, and sampling
// follows that velocity. Noise can be paired with rows by optimal transport (Tong et al. 2024), which makes the paths
// straighter. If the data has classes, the network sees them and samples by class, with classifier-free guidance (Ho and
// Salimans 2022).
//
// Pass [Default], or a [Config] of your own, to [experiments.NewConfig], train with [experiments.Train], and draw from
// the run with [experiments.Run.Sample]. The [Model] gives no density; to score rows, use package glow or gmm.
package flowmatch

import (
	"github.com/reef/reef/experiments"
	"github.com/reef/reef/internal/settings"
)

// Config is the [model] table.
type Config struct {
	Hidden   []int  `toml:"hidden" range:"[1,8192]" help:"for a table, the widths of the hidden layers"`
	Channels []int  `toml:"channels" range:"[1,1024]" help:"for images, the channels at each level of the U-Net; a level has half the size of the one before"`
	Patch    int    `toml:"patch" advanced:"" range:"[1,16]" help:"for images, the side of the squares of pixels that are folded into channels; 2 is a quarter of the work of 1"`
	Pairing  string `toml:"pairing" advanced:"" metric:"" choices:"independent optimal" help:"how a batch's noise is paired with its rows; optimal transport gives straighter paths, which need fewer solver steps"`

	CategoryBlur float64 `toml:"category_blur" advanced:"" range:"[0.05,1]" help:"how much a sample's category may still change late on its path; 0.25 keeps the rare categories of a small table, and 0.5 avoids pairs that never occur together"`

	Conditional  bool    `toml:"conditional" help:"learn the classes of data.label, and sample by class"`
	LabelDropout float64 `toml:"label_dropout" advanced:"" range:"[0,1)" help:"the share of rows that train without their class, which guidance needs"`

	Solver   string  `toml:"solver" advanced:"" sampling:"" choices:"euler midpoint" help:"the method that follows the paths; midpoint calls the network twice in a step"`
	Steps    int     `toml:"steps" sampling:"" range:"[1,1000]" help:"steps of the solver that draws samples, not of training"`
	Guidance float64 `toml:"guidance" advanced:"" sampling:"" range:"[0,20]" help:"how strongly samples follow their class; 1 is as learned, more is more typical and less varied, at twice the work, and 0 ignores the class"`
}

// Default returns a network that trains in minutes.
func Default() Config {
	return Config{
		Hidden: []int{256, 256, 256}, Channels: []int{32, 64}, Patch: 2, Pairing: "optimal",
		CategoryBlur: 0.25, Conditional: true, LabelDropout: 0.1, Solver: "euler", Steps: 20, Guidance: 1,
	}
}

// Name returns "flowmatch".
func (Config) Name() string { return "flowmatch" }

// Defaults trains by Adam with a clipped gradient, and keeps a moving average of the weights.
func (Config) Defaults(c *experiments.Config) {
	c.Train.Rate, c.Train.Clip, c.Train.EMA = 0.003, 1, 0.999
	c.Train.Batch, c.Train.Epochs, c.Train.Steps = 64, 0, 2000
	c.Validate.Rows, c.Evaluate.Metrics = 512, []string{"velocity_error"}
}

// Build makes an untrained model: a U-Net for images, and otherwise a dense network.
func (c Config) Build(s experiments.Setup) (experiments.Model, error) {
	m := &Model{config: c, setup: s, blocks: blocks{s.Space.Transform.Categories(), c.CategoryBlur}, mean: s.Zeros("data.mean", 1, s.Width), unit: s.Constant("data.unit", 1, 1, s.Width)}
	m.mean.Frozen, m.unit.Frozen = true, true
	if c.Conditional && len(s.Space.Classes) > 0 {
		m.classes, _ = s.Classes() // there are some
	}
	switch {
	case m.classes > 0 && c.LabelDropout == 0 && c.Guidance != 1:
		return nil, settings.Errorf("model.guidance", "it needs a network that has also trained without classes; set it to 1, or train with model.label_dropout above 0")
	case s.Image != nil && len(c.Channels) == 0:
		return nil, settings.Errorf("model.channels", "the list is empty; give one level or more, such as [32, 64]")
	case s.Image == nil && len(c.Hidden) == 0:
		return nil, settings.Errorf("model.hidden", "the list is empty; give one layer or more, such as [256, 256]")
	}
	m.network = newNetwork(c, s, m.classes)
	if m.classes > 0 {
		return classModel{m}, nil
	}
	return m, nil
}
