package classifier_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gorgonia.org/tensor"

	"github.com/reef/reef/docs/examples/classifier"
	"github.com/reef/reef/experiments"
	"github.com/reef/reef/experiments/builtin"
	"github.com/reef/reef/experiments/data"
)

var (
	registry = builtin.Registry(classifier.Config{Channels: 16})
	names    = strings.Fields("zero one two three four five six seven eight nine")
)

func must[V any](v V, err error) V {
	if err != nil {
		panic(err)
	}
	return v
}

// digitsFile has the built-in digits, labelled in words, with a weight of 1 each. If misleading, each row comes twice more with a wrong label and the weight 0.
func digitsFile(t *testing.T, misleading bool) string {
	c := data.DefaultConfig()
	c.Name, c.Split = "digits", []float64{1}
	set := must(data.Load(c, 1, tensor.Float64))
	var text strings.Builder
	for i, label := range set.Labels.Train.Float64s() {
		pixels := strings.Trim(fmt.Sprint(set.Train.Float64s()[64*i:][:64]), "[]")
		fmt.Fprintln(&text, pixels, 1, names[int(label)])
		if misleading {
			text.WriteString(strings.Repeat(fmt.Sprintln(pixels, 0, names[9-int(label)]), 2))
		}
	}
	path := filepath.Join(t.TempDir(), "digits.txt")
	if err := os.WriteFile(path, []byte(text.String()), 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

// The tests of package cli also run it on two and three MPI ranks.
func TestClassifiesDigits(t *testing.T) {
	file := []string{"data.name=", "data.shape=[8,8]", "data.label=-1"}
	for name, overrides := range map[string][]string{
		"in memory": nil,
		"streamed":  append(slices.Clone(file), "data.path="+digitsFile(t, false), "data.ignore=[-2]", "data.stream=true", "data.buffer=300"),
		"weighted":  append(slices.Clone(file), "data.path="+digitsFile(t, true), "data.weight=-2", "train.epochs=7"),
	} {
		t.Run(name, func(t *testing.T) {
			c := must(must(experiments.ReadFile("digits.toml", registry, overrides...)).Config())
			run := must(experiments.Train(t.Context(), c, experiments.Options{Dir: t.TempDir()}))
			if m := run.Summary.Metrics; !(m["validation_accuracy"] > 0.93 && m["test_accuracy"] > 0.93) || run.Summary.BestStep == 0 {
				t.Errorf("the summary is %+v", run.Summary)
			}
			stored := must(experiments.Open(run.Dir, registry))
			if got := must(stored.Evaluate())["test_accuracy"]; got != run.Summary.Metrics["test_accuracy"] {
				t.Errorf("the stored run's accuracy is %v", got)
			}
			if overrides != nil && !slices.Equal(stored.Space.Classes, slices.Sorted(slices.Values(names))) {
				t.Errorf("the stored classes are %q", stored.Space.Classes)
			}
		})
	}
}
