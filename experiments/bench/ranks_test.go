package bench

import (
	"io"
	"os/exec"
	"testing"

	"gorgonia.org/tensor"

	"github.com/reef/reef/experiments/data"
)

// BenchmarkRanks runs full EM on 500,000 × 64 in one process and in two MPI ranks, in turn, each with one thread.
func BenchmarkRanks(b *testing.B) {
	if _, err := exec.LookPath("mpirun"); err != nil {
		b.Skip("no mpirun is on the PATH")
	}
	b.Setenv("OMPI_ALLOW_RUN_AS_ROOT", "1")
	b.Setenv("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1")
	const text = "threads = 1\ndata.path = 'rows.npy'\nmodel = {kind = 'gmm', components = 32}\ntrain = {epochs = 3, tolerance = 0.0}\nevaluate.metrics = []\n"
	reef, file := command(b), experiment(b, text, "rows.npy", func(w io.Writer) error { return data.WriteNPY(w, normal(tensor.Float64, 500_000, 64)) })
	var one, two float64
	for b.Loop() {
		_, alone := train(b, reef, "run", file)
		_, shared := train(b, "mpirun", "-n", "2", reef, "run", file, "train.mpi=true")
		one, two = one+alone.EpochSeconds, two+shared.EpochSeconds
	}
	b.ReportMetric(one/float64(b.N), "s/iteration-1")
	b.ReportMetric(two/float64(b.N), "s/iteration-2")
	b.ReportMetric(one/two, "speedup")
}
