package experiments_test

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/reef/reef/experiments"
	"github.com/reef/reef/experiments/gmmn"
	"github.com/reef/reef/graph"
	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/layers"
	"github.com/reef/reef/layers/mixture"
)

func TestAStartFromAFileFitsTheTransformAnew(t *testing.T) {
	c, dir := small(flexible(mixture.Free)), t.TempDir()
	c.Data.Whiten = true
	first := must(experiments.Train(t.Context(), c, experiments.Options{Dir: dir}))
	dense.Scale(c.Data.Tensor, c.Data.Tensor, 3)
	fresh := must(experiments.Prepare(c))
	c.Train.From = filepath.Join(dir, "model.safetensors")
	next := must(experiments.Prepare(c))
	if !slices.Equal(flat(next.Run), flat(first)) || !slices.Equal(dense.Float64s(next.Data.Train), dense.Float64s(fresh.Data.Train)) {
		t.Error("the parameters are not the file's, or the transform is not that of the new rows")
	}
}

func TestAStartFromAStateDict(t *testing.T) {
	c := small(gmmn.Default())
	want := must(experiments.Prepare(c))
	var state []*graph.Param
	for _, p := range want.Model.Params() {
		dense.Scale(p.Value, p.Value, 2)
		value := p.Value
		if strings.HasSuffix(p.Name, ".weight") {
			value = dense.FromMat(dense.Mat(value).T())
		}
		state = append(state, &graph.Param{Name: strings.Replace(p.Name, "generator", "net", 1), Value: value})
	}
	c.Train.From = filepath.Join(t.TempDir(), "torch.safetensors")
	if err := layers.Save(c.Train.From, state); err != nil {
		t.Fatal(err)
	}
	foreign := bytes.Replace(must(os.ReadFile(c.Train.From)), []byte("sha256"), []byte("format"), 1) // other tools write no checksum
	if err := os.WriteFile(c.Train.From, foreign, 0o600); err != nil {
		t.Fatal(err)
	}
	for message, rename := range map[string][]string{"surplus: net.0.weight": nil, `train.rename: "net" has no =`: {"net"}} {
		c.Train.Rename = rename
		if _, err := experiments.Prepare(c); err == nil || !strings.Contains(err.Error(), message) {
			t.Errorf("got %v, want %q", err, message)
		}
	}
	c.Train.Rename = []string{"net=generator"}
	if !slices.Equal(flat(must(experiments.Prepare(c)).Run), flat(want.Run)) {
		t.Error("the parameters are not the file's")
	}
}
