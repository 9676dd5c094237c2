// Package gmmn is the model kind "gmmn": a generative moment matching network
// (Li, Swersky and Zemel 2015), with the batch selection of Qi et al. (2017).
// A network turns uniform noise into samples, and learns by lowering their MMD to a batch of data.
package gmmn

import (
	"math"
	"math/rand/v2"
	"slices"

	"gorgonia.org/tensor"

	"github.com/reef/reef/experiments"
	"github.com/reef/reef/graph"
	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/settings"
	"github.com/reef/reef/layers"
	"github.com/reef/reef/losses"
	"github.com/reef/reef/selection/kernel"
)

// Config is the [model] table.
type Config struct {
	Latent     int                    `toml:"latent" range:"[1,4096]" help:"dimensions of the noise"`
	Hidden     []int                  `toml:"hidden" range:"[1,16384]" help:"widths of the hidden layers"`
	Activation experiments.Activation `toml:"activation" help:"after each hidden layer"`
	Output     string                 `toml:"output" choices:"auto sigmoid linear" help:"the last activation; auto is sigmoid if the data lies in [0, 1]"`
	Bandwidths []float64              `toml:"bandwidths" range:"(0,inf)" help:"variances of the summed Gaussian kernels; [] scales six to the data's median squared distance"`
	Prior      string                 `toml:"prior" choices:"uniform sobol" help:"noise in training: independent, or spread evenly"`
	Loss       string                 `toml:"loss" choices:"mmd mmd2" help:"the discrepancy, or its square"`
}

// Default returns the network of Qi et al., with evenly spread noise.
func Default() Config {
	return Config{Latent: 10, Hidden: []int{64, 256, 256}, Activation: experiments.NewActivation("relu", graph.ReLU), Output: "auto", Prior: "sobol", Loss: "mmd"}
}

// Name returns "gmmn".
func (Config) Name() string { return "gmmn" }

// Defaults are data in [0, 1], balanced batches, and Adam at a falling rate.
func (Config) Defaults(c *experiments.Config) {
	c.Data.Scale, c.Selection = true, experiments.Balanced{}
	c.Train.Rate, c.Train.Schedule, c.Train.Batch = 0.003, "linear", 200
	c.Train.Epochs, c.Train.Steps = 0, 2000
	c.Evaluate.Metrics = []string{"mmd2"}
}

// Resolve finds the bandwidths and the last activation that suit the training rows.
func (c Config) Resolve(train *tensor.Dense) (experiments.Kind, error) {
	if len(c.Bandwidths) == 0 {
		ladder, err := kernel.Ladder(train)
		if err != nil {
			return nil, settings.Errorf("model.bandwidths", "%w", err)
		}
		c.Bandwidths = ladder.Bandwidths
	}
	if c.Output == "auto" {
		c.Output = "sigmoid"
		if low, high := dense.Range(train); low < 0 || high > 1 {
			c.Output = "linear"
		}
	}
	return c, nil
}

// maxWeights bounds the network: with Adam's moments and the gradient, 4 GB in float32.
const maxWeights = 1 << 28

// Build makes an untrained generator.
func (c Config) Build(s experiments.Setup) (experiments.Model, error) {
	widths, weights := slices.Concat([]int{c.Latent}, c.Hidden, []int{s.Width}), 0
	for i := range len(widths) - 1 {
		weights += widths[i] * widths[i+1]
	}
	if weights > maxWeights {
		return nil, settings.Errorf("model.hidden", "the network has %d weights, over the limit of %d; make it narrower", weights, maxWeights)
	}
	return &Model{layers.NewMLP(s.Init, "generator", c.Latent, c.Hidden, s.Width, c.Activation.Activate), c, s}, nil
}

// Model is a generator of rows in the model's space.
type Model struct {
	Network *layers.MLP
	config  Config
	setup   experiments.Setup
}

// Params lists the network's parameters.
func (m *Model) Params() []*graph.Param { return m.Network.Params() }

// Kernel returns the kernel of the loss.
func (m *Model) Kernel() kernel.Gaussian { return kernel.Gaussian{Bandwidths: m.config.Bandwidths} }

// Generate maps noise in [−1, 1], N×Latent, to N samples.
func (m *Model) Generate(noise *graph.Node) *graph.Node {
	if m.config.Output == "linear" {
		return m.Network.Forward(noise)
	}
	return graph.Sigmoid(m.Network.Forward(noise))
}

// Stages starts the output at the mean row, which matters a great deal, and descends the MMD.
func (m *Model) Stages(e *experiments.Experiment) ([]experiments.Stage, error) {
	bias := dense.ColumnMeans(e.Data.Train)
	for j, mean := range bias {
		if p := min(max(mean, 0.01), 0.99); m.config.Output != "linear" {
			bias[j] = math.Log(p / (1 - p))
		}
	}
	dense.Write(m.Network.Output.Bias.Value, 0, bias)

	loss := losses.MMD
	if m.config.Loss == "mmd2" {
		loss = losses.MMD2
	}
	return []experiments.Stage{e.Gradient("fit", experiments.Objective{
		Feed:   experiments.Feed{Rows: e.Data.Train, FullBatches: true},
		Params: m.Params(),
		Generator: &experiments.Generator{
			Width: m.config.Latent, Noise: m.prior(e), Forward: m.Generate,
			Loss: func(batch, samples *graph.Node) *graph.Node { return loss(m.Kernel(), batch, samples) },
		},
	})}, nil
}

// Sample draws n rows from independent noise, whatever the prior of training.
func (m *Model) Sample(n int, rng *rand.Rand) (*tensor.Dense, error) {
	return m.setup.Generate(n, m.config.Latent, rng, func(zeros *graph.Node) *graph.Node {
		return m.Generate(graph.Shift(graph.Scale(graph.Uniform(zeros), 2), -1))
	})
}
