package bench

import (
	"math/rand/v2"
	"runtime/debug"
	"testing"
	"time"

	"gorgonia.org/tensor"

	"github.com/reef/reef/experiments"
	"github.com/reef/reef/experiments/autoencoder"
	"github.com/reef/reef/experiments/glow"
	"github.com/reef/reef/experiments/gmm"
	"github.com/reef/reef/experiments/gmmn"
	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/parallel"
	"github.com/reef/reef/internal/vec"
	"github.com/reef/reef/layers"
	"github.com/reef/reef/riemann"
	"github.com/reef/reef/selection"
	"github.com/reef/reef/selection/kernel"
)

// BenchmarkWorkload times each workload of the script compare. Its GFLOP/s count only the matrix
// products that the workload cannot do without, and stand beside the processor's peak.
func BenchmarkWorkload(b *testing.B) {
	for _, w := range []struct {
		name    string
		prepare func() (workload, error)
	}{
		{"gmm-21", mixture(21)},
		{"gmm-90", mixture(90)},
		{"gmmn-32", generator(32, false)},
		{"gmmn-32-composed", generator(32, true)},
		{"gmmn-784", generator(784, false)},
		{"autoencoder", rebuilder},
		{"glow", flow},
		{"transformer", transformerTask.by(layeredTransformer)},
		{"transformer-composed", transformerTask.by(composing(transformer))},
		{"unet", unetTask.by(layeredUNet)},
		{"unet-composed", unetTask.by(composing(unet))},
		{"lstm", lstmTask.by(layeredLSTM)},
		{"lstm-composed", lstmTask.by(composing(lstm))},
		{"critic", criticTask.by(composing(critic))},
		{"em", em},
		{"facility-float32", facility(tensor.Float32)},
		{"facility-float64", facility(tensor.Float64)},
		{"product-float32", product[float32](tensor.Float32)},
		{"product-float64", product[float64](tensor.Float64)},
	} {
		b.Run(w.name, func(b *testing.B) {
			w, err := w.prepare()
			if err == nil {
				err = w.step(0)
			}
			first, step := time.Now(), 1
			for ; err == nil && step <= w.warmUp; step++ {
				err = w.step(step)
			}
			b.ReportAllocs()
			for ; err == nil && b.Loop(); step++ {
				err = w.step(step)
			}
			if err != nil {
				b.Fatal(err)
			}
			peak := map[tensor.Dtype]func() float64{tensor.Float32: vec.Peak[float32], tensor.Float64: vec.Peak[float64]}[w.dtype]
			b.ReportMetric(2e-9*float64(w.multiplyAdds*b.N)/b.Elapsed().Seconds(), "GFLOP/s")
			b.ReportMetric(2e-9*peak()*float64(parallel.Threads()), "peak-GFLOP/s")
			b.ReportMetric(float64(first.UnixMilli()), "unix-ms/first-step")
			if w.loss != nil {
				b.ReportMetric(*w.loss*1e4, "loss/10000") // the report keeps four digits, or all before the point
			}
		})
	}
}

type workload struct {
	step         func(i int) error
	dtype        tensor.Dtype
	multiplyAdds int      // in a step
	warmUp       int      // steps after the first that are not timed
	loss         *float64 // of a model, at the last of those
}

func normal(dtype tensor.Dtype, shape ...int) *tensor.Dense {
	return dense.Generate(dtype, rand.New(rand.NewPCG(0, 0)).NormFloat64, shape...)
}

// sparse is as sparse as handwritten digits.
func sparse(shape ...int) *tensor.Dense {
	rng := rand.New(rand.NewPCG(0, 0))
	return dense.Generate(tensor.Float32, func() float64 {
		if rng.Float64() < 0.2 {
			return rng.Float64()
		}
		return 0
	}, shape...)
}

// descent sets what all share with the peers: float32, Adam, and fresh random batches of raw rows.
func descent(kind experiments.Kind, rows *tensor.Dense, batch int) experiments.Config {
	c := experiments.NewConfig(kind)
	c.Dtype, c.Selection = "float32", experiments.Random{}
	c.Data.Tensor, c.Data.Whiten, c.Data.Scale = rows, false, false
	c.Train.Method, c.Train.Rate, c.Train.Schedule, c.Train.Batch = riemann.DefaultAdam(), 1e-3, "constant", batch
	return c
}

// training takes the steps of the last stage.
func training(c experiments.Config, multiplyAdds int) (workload, error) {
	e, err := experiments.Prepare(c)
	if err != nil {
		return workload{}, err
	}
	stepper, err := e.Stages[len(e.Stages)-1].Start()
	return workload{step: func(i int) error {
		_, err := stepper.Step(i)
		return err
	}, dtype: e.Data.Train.Dtype(), multiplyAdds: multiplyAdds}, err
}

// network counts the products of dense layers for one row: three each, but two for the first, whose input needs no gradient.
func network(widths ...int) int {
	count := -widths[0] * widths[1]
	for i, out := range widths[1:] {
		count += 3 * widths[i] * out
	}
	return count
}

func mixture(d int) func() (workload, error) {
	return func() (workload, error) {
		kind := gmm.Default()
		kind.Components, kind.Covariance = d, "orthogonal"
		// Eight products with the batch, three with the means, six in three projections, and QR.
		return training(descent(kind, normal(tensor.Float32, 12800, d), 128), (8*128+10*d)*d*d)
	}
}

func generator(d int, fromPrimitives bool) func() (workload, error) {
	return func() (workload, error) {
		const n = 1000
		kind := gmmn.Default()
		kind.Bandwidths, kind.Prior = []float64{2, 5, 10, 20, 40, 80}, "uniform"
		c := descent(kind, sparse(5*n, d), n)
		if fromPrimitives {
			c.Model = composed{kind}
		}
		// Three kernel matrices, two of them symmetric, and two products for the gradient.
		return training(c, n*network(10, 64, 256, 256, d)+4*n*n*d)
	}
}

func rebuilder() (workload, error) {
	c := descent(autoencoder.Default(), sparse(2000, 784), 100)
	c.Train.Clip = 0 // as for the peers
	return training(c, 100*network(784, 1024, 32, 1024, 784))
}

func flow() (workload, error) {
	kind, rng := glow.Default(), rand.New(rand.NewPCG(0, 0))
	kind.Mixing = layers.Free
	pixels := dense.Generate(tensor.Float32, func() float64 { return float64(rng.IntN(256)) / 255 }, 640, 784)
	c := descent(kind, pixels, 64)
	c.Data.Shape = []int{28, 28}
	level := func(channels, places int) int { return 4 * places * (9*channels/2*64 + 64*64 + 9*64*channels) }
	return training(c, 3*64*(level(4, 14*14)+level(8, 7*7)))
}

// em has no clusters in its rows, so every row weighs on every component.
func em() (workload, error) {
	const n, d, k = 20_000, 64, 32
	kind := gmm.Default()
	kind.Components = k
	c := experiments.NewConfig(kind)
	c.Data.Tensor = normal(tensor.Float64, n, d)
	return training(c, n*k*d*(d+1)) // a triangle in each of the two steps
}

func facility(dtype tensor.Dtype) func() (workload, error) {
	return func() (workload, error) {
		const n, d = 10_000, 32
		rows := normal(dtype, n, d)
		return workload{step: func(int) error {
			defer debug.FreeOSMemory() // a real run gets fresh memory for its matrix, as the peer does
			s, err := kernel.Nearness(rows)
			if err != nil {
				return err
			}
			return new(selection.Lazy).Maximize(selection.NewFacilityLocation(s), make([]int, 1000), nil)
		}, dtype: dtype, multiplyAdds: n * n / 2 * d}, nil
	}
}

func product[T vec.Float](dtype tensor.Dtype) func() (workload, error) {
	return func() (workload, error) {
		matrix := func(rows, cols int) vec.Matrix[T] { return dense.Matrix[T](normal(dtype, rows, cols)) }
		a, b, c := matrix(1000, 784), matrix(784, 1000), matrix(1000, 1000)
		return workload{step: func(int) error {
			vec.Product(c, 1, a, b)
			return nil
		}, dtype: dtype, multiplyAdds: 1000 * 784 * 1000}, nil
	}
}
