package builtin_test

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"slices"
	"strings"
	"testing"
)

func TestTheArchiveHoldsTheColumnsAndTheTransformBesideTheModel(t *testing.T) {
	run, _ := trained(t, served["gmm tied"]...)
	run.Space.Columns = slices.Repeat([]string{"é"}, run.Space.Width)
	run.Space.Columns[1] = "ab"
	file := written(run.WriteNPZ)
	archive := must(zip.NewReader(bytes.NewReader(file), int64(len(file))))

	arrays := must(run.Export())
	for name, array := range run.Space.Transform.Tensors() {
		arrays["transform."+name] = array
	}
	for _, name := range []string{"weights", "means", "covariances", "transform.offset", "transform.scale", "transform.forward", "transform.backward"} {
		if !bytes.HasSuffix(must(fs.ReadFile(archive, name+".npy")), arrays[name].Raw) {
			t.Errorf("%s holds other numbers", name)
		}
	}
	header, items, _ := strings.Cut(string(must(fs.ReadFile(archive, "columns.npy"))), "\n")
	if !strings.Contains(header, "'<U2'") || !strings.HasPrefix(items, "\xe9\x00\x00\x00\x00\x00\x00\x00a\x00\x00\x00b\x00\x00\x00") {
		t.Errorf("the columns are %q under %q", items, header)
	}
}
