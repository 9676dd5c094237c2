package bench

import (
	"encoding/binary"
	"io"
	"math/rand/v2"
	"os"
	"strconv"
	"syscall"
	"testing"

	"github.com/reef/reef/experiments/data"
)

// measure reports the peak memory of reef run, and its time for an epoch.
func measure(b *testing.B, reef, file string) {
	for b.Loop() {
		process, summary := train(b, reef, "run", file)
		b.ReportMetric(float64(process.SysUsage().(*syscall.Rusage).Maxrss)*1024/1e6, "peak-MB")
		b.ReportMetric(summary.EpochSeconds, "s/epoch")
	}
}

// BenchmarkStream fits a mixture in one streamed epoch over a generated table.
func BenchmarkStream(b *testing.B) {
	const text = "data = {path = 'rows.csv', stream = true, split = [0.9, 0.1]}\nmodel = {kind = 'gmm', components = 21}\ntrain.epochs = 1\n"
	reef := command(b)
	for _, rows := range []int{1_000_000, 10_000_000} {
		b.Run(strconv.Itoa(rows), func(b *testing.B) { measure(b, reef, experiment(b, text, "rows.csv", waveforms(rows))) })
	}
}

// BenchmarkMemory trains gmmn-784 for an epoch: on MNIST, with its validation and test, and on random images.
func BenchmarkMemory(b *testing.B) {
	const text = "model = {kind = 'gmmn', bandwidths = [2, 5, 10, 20, 40, 80]}\ntrain = {batch = 1000, epochs = 1}\n"
	reef := command(b)
	b.Run("mnist", func(b *testing.B) {
		if os.Getenv("REEF_DATA") == "" {
			b.Skip("REEF_DATA does not name a folder that holds mnist")
		}
		measure(b, reef, experiment(b, text+"data = {name = 'mnist', download = false}", "", nil))
	})
	for _, rows := range []int{50_000, 500_000} {
		b.Run(strconv.Itoa(rows), func(b *testing.B) {
			measure(b, reef, experiment(b, text+"data.path = 'images.idx'", "images.idx", images(rows)))
		})
	}
}

func images(rows int) func(w io.Writer) error {
	return func(w io.Writer) error {
		const bytesInThreeAxes = 0x803
		if err := binary.Write(w, binary.BigEndian, []int32{bytesInThreeAxes, int32(rows), 28, 28}); err != nil {
			return err
		}
		_, err := io.CopyN(w, rand.NewChaCha8([32]byte{}), int64(rows)*28*28)
		return err
	}
}

func waveforms(rows int) func(w io.Writer) error {
	return func(w io.Writer) (err error) {
		rng, text := rand.New(rand.NewPCG(1, 2)), []byte(nil)
		for done := 0; done < rows && err == nil; done += 1000 {
			for i, v := range data.Waveform(1000, rng).Float64s() {
				text = append(strconv.AppendFloat(text, v, 'f', 3, 64), ",\n"[i%21/20])
			}
			_, err = w.Write(text)
			text = text[:0]
		}
		return err
	}
}
