package bench

import (
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"github.com/reef/reef/experiments/data"
	"github.com/reef/reef/internal/disk"
)

// BenchmarkStream reports the peak memory of reef run, fitting a mixture in one streamed epoch over a generated table.
func BenchmarkStream(b *testing.B) {
	dir := b.TempDir()
	do := func(b *testing.B, args ...string) *os.ProcessState {
		c := exec.Command(args[0], args[1:]...)
		if out, err := c.CombinedOutput(); err != nil {
			b.Fatalf("%v: %s", err, out)
		}
		return c.ProcessState
	}
	reef, file := filepath.Join(dir, "reef"), filepath.Join(dir, "e.toml")
	do(b, "go", "build", "-o", reef, "../../cmd/reef")
	for _, rows := range []int{1_000_000, 10_000_000} {
		b.Run(strconv.Itoa(rows), func(b *testing.B) {
			const config = "data = {path = 'rows.csv', stream = true, split = [0.9, 0.1]}\nmodel = {kind = 'gmm', components = 21}\ntrain.epochs = 1\n"
			if err := errors.Join(disk.WriteBytes(file, []byte(config)), disk.Write(filepath.Join(dir, "rows.csv"), waveforms(rows))); err != nil {
				b.Fatal(err)
			}
			for b.Loop() {
				usage := do(b, reef, "run", file, "--out", b.TempDir()).SysUsage().(*syscall.Rusage)
				b.ReportMetric(float64(usage.Maxrss)*1024/1e6, "peak-MB")
			}
		})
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
