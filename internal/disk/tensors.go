package disk

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"slices"

	"github.com/nlpodyssey/safetensors"
	"github.com/x448/float16"
	"gorgonia.org/tensor"

	"github.com/reef/reef/internal/dense"
)

// An Archive is the contents of a safetensors file: named float tensors and a note.
// The file also holds a checksum of both, and nothing else.
type Archive struct {
	Tensors map[string]*tensor.Dense
	Note    string
	Own     bool // ReadArchive found the checksum, so reef wrote the file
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
		if views[name], err = safetensors.NewTensorView(dense.ByType(t, safetensors.F32, safetensors.F64), storedShape(t), t.Raw); err != nil {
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
// Floats of 16 bits become float32, and integers and booleans float64. Tensors without items are left out.
func ReadArchive(path string) (Archive, error) {
	contents, err := os.ReadFile(path)
	if err != nil {
		return Archive{}, err
	}
	a, err := decodeArchive(contents)
	if err != nil && fromTorchSave(contents) {
		return Archive{}, fmt.Errorf("%s is a pickle of torch.save, which reef does not read; save the model in Python with safetensors.torch.save_model", path)
	}
	if err != nil {
		return Archive{}, fmt.Errorf("%s %w (%w)", path, ErrDamaged, err)
	}
	return a, nil
}

// fromTorchSave reports whether contents look like the output of torch.save. That has two formats: a zip file that
// starts with data.pkl, and a pickle that starts with a long integer.
func fromTorchSave(contents []byte) bool {
	start := contents[:min(len(contents), 512)]
	return bytes.HasPrefix(start, []byte("PK")) && bytes.Contains(start, []byte("data.pkl")) || bytes.HasPrefix(start, []byte("\x80\x02\x8a"))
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
		if len(named.TensorView.Data()) == 0 {
			continue
		}
		if a.Tensors[named.Name], err = decodeTensor(named.TensorView); err != nil {
			return a, fmt.Errorf("%s: %w", named.Name, err)
		}
	}
	stored, ok := header.Metadata()["sha256"]
	if ok && stored != a.checksum() {
		return a, errors.New("its checksum does not match")
	}
	a.Own = ok
	return a, nil
}

var dtypes = map[safetensors.DType]tensor.Dtype{
	safetensors.F32: tensor.Float32, safetensors.F64: tensor.Float64, safetensors.BOOL: tensor.Bool,
	safetensors.I8: tensor.Int8, safetensors.I16: tensor.Int16, safetensors.I32: tensor.Int32, safetensors.I64: tensor.Int64,
	safetensors.U8: tensor.Uint8, safetensors.U16: tensor.Uint16, safetensors.U32: tensor.Uint32, safetensors.U64: tensor.Uint64,
}

var halves = map[safetensors.DType]func(bits uint16) float32{
	safetensors.F16:  func(bits uint16) float32 { return float16.Frombits(bits).Float32() },
	safetensors.BF16: func(bits uint16) float32 { return math.Float32frombits(uint32(bits) << 16) },
}

func decodeTensor(view safetensors.TensorView) (*tensor.Dense, error) {
	var shape []int
	for _, n := range view.Shape() {
		shape = append(shape, int(n))
	}
	if widen, ok := halves[view.DType()]; ok {
		items := make([]float32, dense.Size(shape))
		for i := range items {
			items[i] = widen(binary.LittleEndian.Uint16(view.Data()[2*i:]))
		}
		return dense.Wrap(items, shape...), nil
	}
	t := tensor.New(tensor.Of(dtypes[view.DType()]), tensor.WithShape(dense.Size(shape)))
	copy(t.Raw, view.Data())
	t, err := dense.Floats(t)
	if err != nil {
		return nil, err
	}
	return dense.View(t, shape...), nil
}
