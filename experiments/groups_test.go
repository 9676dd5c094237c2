package experiments_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reef/reef/experiments"
	"github.com/reef/reef/experiments/builtin"
	"github.com/reef/reef/graph"
)

func TestTheTrainTableReachesTheParameters(t *testing.T) {
	prepare := func(text string) (*experiments.Experiment, error) {
		path := filepath.Join(t.TempDir(), "e.toml")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		c, err := must(experiments.ReadFile(path, builtin.Registry())).Config()
		if err != nil {
			return nil, err
		}
		return experiments.Prepare(c)
	}
	const file = `
data.name = "waveform"
model = { kind = "gmm", covariance = "orthogonal" }
[train]
method = "adam"
retraction = "cayley"
weight_decay = 0.5
[[train.groups]]
params = "log*"
rate_scale = 2
weight_decay = 0
[[train.groups]]
params = "logits"
rate_scale = 3.5
`
	for _, text := range []string{file, must(prepare(file)).Config.TOML()} {
		var got []string
		for _, p := range graph.Trainable(must(prepare(text)).Model.Params()) {
			got = append(got, fmt.Sprint(p.Name, " ", p.RateScale, p.WeightDecay, p.Manifold))
		}
		if want := "u 0.3 0.5 {cayley false}|means 0 0.5 <nil>|eigenvalues 0 0.5 <nil>|log_scales 2 0 <nil>|logits 3.5 0 <nil>"; strings.Join(got, "|") != want {
			t.Errorf("got %q, want %s", got, want)
		}
	}
	for from, c := range map[string][2]string{"rate_scale = 3.5": {"rate = 3.5", "rate = 3.5 does not fit a group"}, `"logits"`: {`"w"`, "matches no parameter"}} {
		if _, err := prepare(strings.Replace(file, from, c[0], 1)); err == nil || !strings.Contains(err.Error(), c[1]) {
			t.Errorf("got %v, want %q", err, c[1])
		}
	}
}
