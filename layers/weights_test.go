package layers_test

import (
	"encoding/binary"
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gorgonia.org/tensor"

	"github.com/reef/reef/graph"
	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/layers"
)

// stored is a tensor of a safetensors file.
type stored struct {
	Dtype   string `json:"dtype"`
	Shape   []int  `json:"shape"`
	Offsets [2]int `json:"data_offsets"`
	data    []byte
}

func encode[T float64 | uint16 | int64 | uint8](dtype string, shape []int, items ...T) stored {
	return stored{Dtype: dtype, Shape: shape, data: must(binary.Append(nil, binary.LittleEndian, items))}
}

func tempFile(t *testing.T, contents []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "weights.safetensors")
	if err := os.WriteFile(path, contents, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// foreignFile writes a safetensors file as other tools do.
func foreignFile(t *testing.T, tensors map[string]stored) string {
	t.Helper()
	var data []byte
	for name, s := range tensors {
		s.Offsets = [2]int{len(data), len(data) + len(s.data)}
		tensors[name], data = s, append(data, s.data...)
	}
	header := must(json.Marshal(tensors))
	return tempFile(t, slices.Concat(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), header, data))
}

func allItems(params []*graph.Param) (items []float64) {
	for _, p := range params {
		items = append(items, dense.Float64s(p.Value)...)
	}
	return items
}

func TestSaveAndLoad(t *testing.T) {
	build := func(init layers.Init) []*graph.Param {
		d := layers.NewDense(init, "d", 3, 3, 1)
		return slices.Concat(d.Params(), d.Params(), layers.NewBatchNorm(init, "n", 2).Params(), []*graph.Param{init.Normal("scalar", 1)})
	}
	init, path := seeded(), filepath.Join(t.TempDir(), "model.safetensors")
	init.Dtype = tensor.Float32
	saved := build(init)
	if err := layers.Save(path, saved); err != nil {
		t.Fatal(err)
	}
	for _, init.Dtype = range []tensor.Dtype{tensor.Float32, tensor.Float64} {
		loaded := build(init)
		if err := layers.Load(path, loaded, nil); err != nil || !slices.Equal(allItems(loaded), allItems(saved)) {
			t.Errorf("%v: got %v, %v", init.Dtype, allItems(loaded), err)
		}
	}
}

func TestLoadWidensEveryType(t *testing.T) {
	path := foreignFile(t, map[string]stored{
		"half":  encode[uint16]("F16", []int{4}, 0x3c00, 0xc500, 0x0001, 0xfc00),
		"brain": encode[uint16]("BF16", []int{2}, 0x3f80, 0xc049),
		"count": encode[int64]("I64", []int{}, -7),
		"mask":  encode[uint8]("BOOL", []int{1, 2}, 0, 1),
		"empty": encode[float64]("F64", []int{0}),
	})
	init := seeded()
	params := []*graph.Param{init.Zeros("half", 4), init.Zeros("brain", 2), init.Zeros("count"), init.Zeros("mask", 1, 2)}
	want := []float64{1, -5, 0x1p-24, math.Inf(-1), 1, -3.140625, -7, 0, 1}
	if err := layers.LoadPyTorch(path, params, nil); err != nil || !slices.Equal(allItems(params), want) {
		t.Errorf("got %v, %v", allItems(params), err)
	}
}

func TestLoadRenamesByTheLongestStart(t *testing.T) {
	state := map[string]stored{}
	for i, key := range []string{"module.fc1.bias", "module.fc10.bias", "module.head.bias", "token", "other.bias"} {
		state[key] = encode("F64", []int{1}, float64(i))
	}
	var params []*graph.Param
	for _, name := range []string{"first.bias", "fc10.bias", "start.table", "net.other.bias"} {
		params = append(params, seeded().Normal(name, 1, 1))
	}
	names := map[string]string{"module": "", "module.fc1": "first", "module.head": "-", "token": "start.table", "": "net"}
	if err := layers.LoadPyTorch(foreignFile(t, state), params, names); err != nil || !slices.Equal(allItems(params), []float64{0, 1, 3, 4}) {
		t.Errorf("got %v, %v", allItems(params), err)
	}
}

func TestAFailedLoadNamesEveryProblemAndChangesNothing(t *testing.T) {
	params := layers.Sequential{layers.NewDense(seeded(), "a", 3, 2, 1), layers.NewLayerNorm(seeded(), "n", 2)}.Params()
	before := allItems(params)
	err := layers.LoadPyTorch(foreignFile(t, map[string]stored{
		"fc.weight": encode("F64", []int{3, 2}, make([]float64, 6)...), "fc.bias": encode[float64]("F64", []int{2}, 8, 9),
		"fc.extra": encode[float64]("F64", []int{1}, 1), "a.bias": encode[float64]("F64", []int{2}, 8, 9),
	}), params, map[string]string{"fc": "a"})
	want := `
  twice: a.bias and fc.bias both become a.bias
  misshapen: fc.weight is (3, 2), and a.weight needs (2, 3)
  missing: n.weight (2)
  missing: n.bias (2)
  surplus: fc.extra (1), renamed a.extra`
	if err == nil || !strings.HasSuffix(err.Error(), want) || !slices.Equal(allItems(params), before) {
		t.Errorf("got %v, or the parameters have changed", err)
	}
}

func TestBadFilesAndParametersAreRefused(t *testing.T) {
	init, own := seeded(), filepath.Join(t.TempDir(), "own.safetensors")
	params := layers.NewDense(init, "d", 2, 2, 1).Params()
	if err := layers.Save(own, params); err != nil {
		t.Fatal(err)
	}
	whole := must(os.ReadFile(own))
	for want, err := range map[string]error{
		"read it with Load":            layers.LoadPyTorch(own, params, nil),
		"is damaged":                   layers.Load(tempFile(t, whole[:len(whole)-1]), params, nil),
		"checksum does not match":      layers.Load(tempFile(t, append(whole[:len(whole)-1], 1)), params, nil),
		"safetensors.torch.save_model": layers.LoadPyTorch(tempFile(t, []byte("PK\x03\x04 model/data.pkl")), params, nil),
		"two parameters are named":     layers.Save(own, append(params, init.Zeros("d.bias", 2))),
		"x has no float tensor":        layers.Save(own, []*graph.Param{init.Zeros("x", 0)}),
		"parameter 0 is nil":           layers.Load(own, []*graph.Param{nil}, nil),
		"check that the folder exists": layers.Save(filepath.Join(own, "below"), params),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
