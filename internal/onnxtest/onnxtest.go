// Package onnxtest lets tests put a model through ONNX's checker and ONNX Runtime.
package onnxtest

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"slices"
	"testing"

	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/dense"
)

//go:embed runtime.py
var script string

// A Runtime is a Python process that runs models.
type Runtime struct {
	requests *json.Encoder
	replies  *json.Decoder
}

// Start runs the Python that $REEF_ONNX_PYTHON names until the test ends. It skips the test only if that is not set.
func Start(t *testing.T) *Runtime {
	t.Helper()
	python := os.Getenv("REEF_ONNX_PYTHON")
	if python == "" {
		t.Skip("needs onnx and onnxruntime: export REEF_ONNX_PYTHON=$(.ci/onnx-python)")
	}
	process := exec.Command(python, "-c", script)
	process.Stderr = os.Stderr
	requests, inErr := process.StdinPipe()
	replies, outErr := process.StdoutPipe()
	if err := cmp.Or(inErr, outErr, process.Start()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := errors.Join(requests.Close(), process.Wait()); err != nil {
			t.Error(err)
		}
	})
	return &Runtime{json.NewEncoder(requests), json.NewDecoder(replies)}
}

// A Result is what a model gave, and what its file says.
type Result struct {
	Tensors    []*tensor.Dense // in float64
	Signature  string          // as in "x[FLOAT, batchx3] -> y[FLOAT, batch]"
	Operations []string
	Metadata   map[string]string
}

type array struct {
	Shape []int
	Items []byte
}

// Run checks a model, and runs it on inputs, which it converts to the types that the model declares.
func (r *Runtime) Run(model []byte, inputs ...*tensor.Dense) (Result, error) {
	request := struct {
		Model  []byte
		Inputs []array
	}{Model: model}
	for _, t := range inputs {
		floats, err := dense.Floats(t)
		if err != nil {
			return Result{}, err
		}
		request.Inputs = append(request.Inputs, array{t.Shape(), dense.As(tensor.Float64, floats).Raw})
	}
	var reply struct {
		Result
		Outputs []array
		Error   string
	}
	if err := cmp.Or(r.requests.Encode(request), r.replies.Decode(&reply)); err != nil {
		return Result{}, fmt.Errorf("$REEF_ONNX_PYTHON does not answer: %w", err)
	}
	if reply.Error != "" {
		return Result{}, errors.New(reply.Error)
	}
	for _, output := range reply.Outputs {
		t := dense.New(tensor.Float64, output.Shape...)
		copy(t.Raw, output.Items)
		reply.Tensors = append(reply.Tensors, t)
	}
	return reply.Result, nil
}

// Difference returns the largest |got − want|/max(1, |want|). It is infinite if the shapes differ, or if two items
// differ and one of them is not finite.
func Difference(got, want *tensor.Dense) (largest float64) {
	if !slices.Equal(got.Shape(), want.Shape()) {
		return math.Inf(1)
	}
	items := dense.Float64s(got)
	for i, w := range dense.Float64s(want) {
		g := items[i]
		switch {
		case g == w || math.IsNaN(g) && math.IsNaN(w):
		case !dense.Finite(g) || !dense.Finite(w):
			return math.Inf(1)
		default:
			largest = max(largest, math.Abs(g-w)/max(1, math.Abs(w)))
		}
	}
	return largest
}
