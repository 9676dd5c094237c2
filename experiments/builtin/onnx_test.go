package builtin_test

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
	"gorgonia.org/tensor"

	"github.com/reef/reef/docs/examples/centroids"
	"github.com/reef/reef/docs/examples/gan"
	"github.com/reef/reef/docs/examples/vae"
	"github.com/reef/reef/experiments"
	"github.com/reef/reef/experiments/builtin"
	"github.com/reef/reef/graph"
	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/onnxtest"
)

// served holds the overrides of small runs: of every kind that can score or sample, in each of its forms.
var served = map[string][]string{
	"gmm full":            {"model={kind='gmm', components=3}", "data.pca=6", "data.whiten=true"},
	"gmm spherical":       {"model={kind='gmm', components=3, covariance='spherical'}", "data.scale=true"},
	"gmm diagonal":        {"model={kind='gmm', components=3, covariance='diagonal'}", "data.name=waveform"},
	"gmm tied":            {"model={kind='gmm', components=3, covariance='tied'}", "data.name=waveform", "data.whiten=true"},
	"gmm free":            {"model={kind='gmm', components=3, covariance='free'}", "data.pca=6"},
	"gmm plu":             {"model={kind='gmm', components=3, covariance='plu'}", "data.pca=6"},
	"gmm orthogonal":      {"model={kind='gmm', components=3, covariance='orthogonal'}", "data.pca=6"},
	"gmm spd":             {"model={kind='gmm', components=3, covariance='spd'}", "data.pca=6"},
	"gmm single":          {"model={kind='gmm', components=1}", "data.pca=1"},
	"gmmn":                {"model={kind='gmmn', latent=3, hidden=[16]}"},
	"gmmn by class":       {"model={kind='gmmn', latent=3, hidden=[16], conditional=true}"},
	"gmmn of codes":       {"model={kind='gmmn', latent=3, hidden=[16]}", "model.autoencoder={hidden=[8], pretrain_steps=5, finetune_steps=5}"},
	"glow":                {"model={kind='glow', levels=2, depth=2, width=8}"},
	"glow of logits":      {"model={kind='glow', levels=1, depth=1, width=8, logit=0.01, mixing='plu'}"},
	"glow of tables":      {"model={kind='glow', levels=1, depth=2, width=8, mixing='free'}", "data.name=waveform"},
	"mdn":                 {"model={kind='mdn', components=3, hidden=[8]}", "data.name=bishop"},
	"glow of splines":     {"model={kind='glow', levels=1, depth=2, width=8, bins=4}", "data.name=waveform"},
	"flowmatch":           {"model={kind='flowmatch', channels=[4, 4], steps=2, guidance=2.0}"},
	"flowmatch of tables": {"model={kind='flowmatch', hidden=[8], steps=2, solver='midpoint'}", "data.name=moons"},
	"vae":                 {"model={kind='vae', hidden=[16]}"},
	"centroids":           {"model.kind=centroids"},
}

// trained returns a short run, and the rows of its data in their own units.
func trained(t testing.TB, overrides ...string) (*experiments.Run, *tensor.Dense) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "served.toml")
	const text = "data = { name = 'digits', limit = 400 }\ntrain = { steps = 20, batch = 50 }\nevaluate.metrics = []\n"
	if err := os.WriteFile(file, []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	registry := builtin.Registry(vae.Default(), gan.Default(), centroids.Config{Spread: 1})
	c := must(must(experiments.ReadFile(file, registry, overrides...)).Config())
	run := must(experiments.Train(t.Context(), c, experiments.Options{}))
	return run, run.Space.Transform.Invert(must(experiments.Prepare(c)).Data.Train)
}

func written(write func(io.Writer) error) []byte {
	var file bytes.Buffer
	must(0, write(&file))
	return file.Bytes()
}

// sampleInputs are noise, and labels in their training shares if the run takes any.
func sampleInputs(run *experiments.Run, dtype tensor.Dtype, n int) []*tensor.Dense {
	rng := rand.New(rand.NewPCG(5, 6))
	inputs := []*tensor.Dense{dense.Generate(dtype, rng.NormFloat64, n, run.Model.(experiments.NoiseMapper).NoiseWidth())}
	if !run.SamplesClasses() {
		return inputs
	}
	_, names, err := run.SampleLabelled(n, "", rng)
	labels := dense.New(dtype, n)
	for i, name := range must(names, err) {
		dense.Write(labels, i, []float64{float64(must(run.Space.Class(name)))})
	}
	return append(inputs, labels)
}

// fromNoise evaluates the model's formula in reef.
func fromNoise(run *experiments.Run, inputs []*tensor.Dense) *tensor.Dense {
	f := graph.NewFunction(graph.Options{}, func(_ *graph.Graph, in []*graph.Node) []*graph.Node {
		in = append(in, nil)
		return []*graph.Node{run.Model.(experiments.NoiseMapper).FromNoise(in[0], in[1])}
	})
	return run.Space.Transform.Invert(must(f.Run(inputs...))[0])
}

func TestONNXRuntimeReproducesEveryKind(t *testing.T) {
	runtime, kinds := onnxtest.Start(t), []string{"autoencoder"} // which can neither score nor sample
	for name, overrides := range served {
		for dtype, tolerance := range map[tensor.Dtype]float64{tensor.Float32: 1e-4, tensor.Float64: 1e-6} {
			t.Run(fmt.Sprint(name, " in ", dtype), func(t *testing.T) {
				run, rows := trained(t, slices.Concat(overrides, []string{"dtype=" + dtype.String()})...)
				kinds = append(kinds, run.Config.Model.Name())
				compare := func(function string, file []byte, want *tensor.Dense, inputs ...*tensor.Dense) {
					difference := onnxtest.Difference(must(runtime.Run(file, inputs...)).Tensors[0], want)
					t.Logf("%s of %d rows differs by %.2g", function, dense.Rows(want), difference)
					if difference > tolerance {
						t.Fail()
					}
				}
				for _, n := range []int{1, 100} {
					inputs := sampleInputs(run, dtype, n)
					compare("sample", written(run.WriteSampleONNX), fromNoise(run, inputs), inputs...)
					if _, ok := run.Model.(experiments.Density); ok {
						x := dense.As(dtype, dense.Strip(rows, 0, n))
						compare("score", written(run.WriteScoreONNX), dense.Wrap(must(run.Score(x)).LogDensity, n), x)
					}
				}
			})
		}
	}
	for _, component := range builtin.Registry() {
		if _, ok := component.(experiments.Kind); ok && !slices.Contains(kinds, component.Name()) {
			t.Errorf("no run is of the kind %s", component.Name())
		}
	}
}

// The two are compared along random directions, by the Kolmogorov–Smirnov distance.
func TestFromNoiseHasTheDistributionOfSample(t *testing.T) {
	const n = 4000
	limit := 3 * math.Sqrt(2.0/n) // passed with the probability 2·e⁻¹⁸
	for name, overrides := range served {
		run, _ := trained(t, slices.Concat(overrides, []string{"dtype=float64"})...)
		rng := rand.New(rand.NewPCG(7, 8))
		directions := dense.Mat(dense.Generate(tensor.Float64, rng.NormFloat64, run.Space.Width, 10))
		var mapped, drawn mat.Dense
		mapped.Mul(dense.Mat(fromNoise(run, sampleInputs(run, tensor.Float64, n))), directions)
		drawn.Mul(dense.Mat(must(run.Sample(n, rng))), directions)
		for j := range 10 {
			a, b := mat.Col(nil, j, &mapped), mat.Col(nil, j, &drawn)
			slices.Sort(a)
			slices.Sort(b)
			distance := stat.KolmogorovSmirnov(a, nil, b, nil)
			if !(distance <= limit) {
				t.Errorf("%s: along direction %d the distance is %.3f", name, j, distance)
			}
		}
	}
}

func TestONNXFilesNameTheirInputsColumnsAndClasses(t *testing.T) {
	runtime := onnxtest.Start(t)
	run, rows := trained(t, slices.Concat(served["mdn"], []string{"dtype=float32"})...)
	got := must(runtime.Run(written(run.WriteScoreONNX), rows))
	if got.Signature != "rows[FLOAT, batchx2] -> log_density[FLOAT, batch]" || got.Metadata["columns"] != fmt.Sprintf("[%q,%q]", run.Space.Name(0), run.Space.Name(1)) {
		t.Errorf("the signature is %s, and the metadata %v", got.Signature, got.Metadata)
	}
	run, _ = trained(t, "model.kind=centroids", "dtype=float64")
	got = must(runtime.Run(written(run.WriteSampleONNX), sampleInputs(run, tensor.Float64, 2)...))
	if got.Signature != "noise[DOUBLE, batchx64], labels[INT64, batch] -> rows[DOUBLE, batchx64]" || !strings.HasPrefix(got.Metadata["classes"], `["0","1",`) {
		t.Errorf("the signature is %s, and the metadata %v", got.Signature, got.Metadata)
	}
}
