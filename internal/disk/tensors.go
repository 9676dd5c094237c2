package disk

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"

	"github.com/nlpodyssey/safetensors"
	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/dense"
)

// An Archive is the contents of a safetensors file: named float tensors and a note.
// The file also holds a checksum of both, and nothing else.
type Archive struct {
	Tensors map[string]*tensor.Dense
	Note    string
}

// ErrDamaged reports an archive that is cut short or altered.
var ErrDamaged = errors.New("is damaged")

// storedShape gives a scalar the shape (1), because the library takes an empty shape for no items.
func storedShape(t *tensor.Dense) []uint64 {
	shape := []uint64{1}
	for axis, n := range t.Shape() {
		shape = append(shape[:axis], uint64(n))
	}
	return shape
}

func (a Archive) checksum() string {
	sum := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(a.Tensors)) {
		t := a.Tensors[name]
		_, _ = fmt.Fprintf(sum, "%q %v %d ", name, t.Dtype(), storedShape(t))
		sum.Write(t.Raw)
	}
	sum.Write([]byte(a.Note))
	return hex.EncodeToString(sum.Sum(nil))
}

// Write stores the archive at path. Unless backup is "", the file that was there moves to it.
func (a Archive) Write(path, backup string) error {
	views := map[string]safetensors.TensorView{}
	for name, t := range a.Tensors {
		var err error
		if views[name], err = safetensors.NewTensorView(dense.Pick(t, safetensors.F32, safetensors.F64), storedShape(t), t.Raw); err != nil {
			return fmt.Errorf("cannot store %s: %w", name, err)
		}
	}
	metadata := map[string]string{"sha256": a.checksum()}
	if a.Note != "" {
		metadata["note"] = a.Note
	}
	return replace(path, backup, func(w io.Writer) error { return safetensors.SerializeToWriter(views, metadata, w) })
}

// ReadArchive reads a safetensors file. One that other tools wrote has no checksum to verify.
func ReadArchive(path string) (Archive, error) {
	contents, err := os.ReadFile(path)
	if err != nil {
		return Archive{}, err
	}
	a, err := decodeArchive(contents)
	if err != nil {
		return Archive{}, fmt.Errorf("%s %w (%w)", path, ErrDamaged, err)
	}
	return a, nil
}

func decodeArchive(contents []byte) (a Archive, err error) {
	defer func() {
		if recover() != nil { // the library trusts some lengths
			err = errors.New("its header is wrong")
		}
	}()
	_, header, err := safetensors.ReadMetadata(contents)
	if err != nil {
		return a, errors.New("it is cut short, or its header is wrong")
	}
	file, err := safetensors.Deserialize(contents)
	if err != nil {
		return a, err
	}
	a = Archive{Tensors: map[string]*tensor.Dense{}, Note: header.Metadata()["note"]}
	for _, named := range file.Tensors() {
		view := named.TensorView
		dtype, ok := map[safetensors.DType]tensor.Dtype{safetensors.F32: tensor.Float32, safetensors.F64: tensor.Float64}[view.DType()]
		if !ok {
			return a, fmt.Errorf("%s holds %v, not F32 or F64", named.Name, view.DType())
		}
		var shape []int
		for _, n := range view.Shape() {
			shape = append(shape, int(n))
		}
		a.Tensors[named.Name] = dense.New(dtype, shape...)
		copy(a.Tensors[named.Name].Raw, view.Data())
	}
	if stored, ok := header.Metadata()["sha256"]; ok && stored != a.checksum() {
		return a, errors.New("its checksum does not match")
	}
	return a, nil
}
