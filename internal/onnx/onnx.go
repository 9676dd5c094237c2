// Package onnx writes programs as ONNX models.
//
// A program has fixed shapes, but a model takes any batch length. So a formula is traced at several batch lengths, each
// trace is translated on its own, and the translations are merged: a number in which they differ becomes an expression
// in the batch length. An instruction is "fixed" if it depends neither on the inputs nor on the batch length. Its value
// is computed at export and stored as a constant.
//
//	traces → find what is fixed → translate each → compute what is fixed → merge → encode
package onnx

import (
	"errors"
	"io"
	"math"

	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/cpu"
)

// Batch marks the free axes in the shape of an Input.
const Batch = -1

// Lengths are the batch lengths to trace at. The first two determine how a number depends on the batch length, and the
// third checks the result. They are primes, so that they are unlikely to equal a model's own lengths.
var Lengths = []int{23, 29, 263}

// An Input is a tensor that a model is given.
type Input struct {
	Name  string
	Dtype tensor.Dtype
	Shape []int
}

// A Model is a formula's traces, with the names that the file gives them.
type Model struct {
	Inputs   []Input
	Outputs  []string
	Metadata map[string]string
	// Traces holds one trace for each of Lengths, or a single one if no input has a free axis.
	Traces []Trace
}

// A Trace is a program that no pass has changed.
type Trace struct {
	*cpu.Source
	// Fed holds the tensors of the model's inputs, and then those of its noise.
	Fed []*tensor.Dense
	// Normal has an item for each noise tensor: true if it is normal, false if it is uniform.
	Normal []bool
}

// Write encodes m as an ONNX file. It writes nothing if it refuses the model. It modifies the traces, so they cannot be
// used again.
func Write(w io.Writer, m Model) error {
	fixed, err := findFixed(m.Traces)
	if err != nil {
		return err
	}
	translations := make([]*translation, len(m.Traces))
	for i, trace := range m.Traces {
		translations[i] = translate(trace, m.Inputs, fixed)
		if err := translations[i].err; err != nil {
			return err
		}
	}
	if err := translations[0].fold(); err != nil {
		return err
	}
	f, err := merge(m, translations)
	if err != nil {
		return err
	}
	encoded := f.encode(m.Metadata)
	if len(encoded) > math.MaxInt32 {
		return errors.New("the model is over the 2 GB that an ONNX file can hold; export its parts one by one")
	}
	_, err = w.Write(encoded)
	return err
}
