package experiments_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/reef/reef/experiments"
	"github.com/reef/reef/experiments/builtin"
)

func TestARunUnderAPathThatIsNoUTF8OpensAgain(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "caf\xe9")
	if err := os.Mkdir(dir, 0o777); err != nil {
		t.Fatal(err)
	}
	t.Chdir(dir)
	write(t, "t.csv", "1\n2\n4\n")
	write(t, "e.toml", "data.path = 't.csv'\nmodel = {kind = 'gmm', components = 1}\nsweep.seed = [1]")
	results := must(must(must(experiments.ReadFile("e.toml", builtin.Registry())).Sweep()).Run(t.Context(), builtin.Registry(), experiments.SweepOptions{Dir: "s"}))
	run := must(experiments.Open(filepath.Join(dir, "s", "seed=1"), builtin.Registry()))
	if run.Config.Data.Path != filepath.Join(dir, "t.csv") || len(must(run.Evaluate())) == 0 || len(results.Failures()) > 0 {
		t.Errorf("the path is %q, and the failures %v", run.Config.Data.Path, results.Failures())
	}
}
