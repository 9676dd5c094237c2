package store_test

import (
	"encoding/json"
	"errors"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reef/reef/experiments/internal/store"
	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/disk"
)

func must[V any](v V, err error) V {
	if err != nil {
		panic(err)
	}
	return v
}

func one(v float64) store.Tensors { return store.Tensors{"w": dense.Wrap([]float64{v}, 1)} }

func created(t *testing.T) store.Folder {
	t.Helper()
	f := store.Folder(filepath.Join(t.TempDir(), "run"))
	t.Cleanup(must(f.Claim()))
	if err := f.Create(store.Record{DataHash: "abc", Schema: json.RawMessage("{}"), Settings: "seed = 1\n"}, one(0)); err != nil {
		t.Fatal(err)
	}
	return f
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want %q", err, text)
	}
}

func TestARunIsNeitherOverwrittenNorWrittenTwiceAtOnce(t *testing.T) {
	f := created(t)
	_, err := f.Claim()
	wantError(t, err, "reef resume")
	if _, err := f.Lock(); !errors.Is(err, disk.ErrInUse) {
		t.Errorf("a second lock gives %v", err)
	}
}

func TestANewerFormatIsRefusedEvenIfItDoesNotParse(t *testing.T) {
	f := created(t)
	if r := must(f.Record()); r.Format != store.Format || r.DataHash != "abc" {
		t.Errorf("the record is %+v", r)
	}
	if err := os.WriteFile(filepath.Join(string(f), "run.json"), []byte(`{"format": 99, "created": []}`), 0o666); err != nil {
		t.Fatal(err)
	}
	_, err := f.Record()
	wantError(t, err, "upgrade reef")
}

func TestTheModelIsTheLatestThatIsStored(t *testing.T) {
	f := created(t)
	_, _, err := f.Model()
	wantError(t, err, "no parameters yet")
	checkpoint := &store.Checkpoint{Position: store.Position{Total: 7}, Params: one(4)}
	for _, c := range []struct {
		write func() error
		want  float64
	}{
		{func() error { return f.WriteCheckpoint(&store.Checkpoint{Params: one(1)}) }, 1},
		{func() error { return f.WriteCheckpoint(&store.Checkpoint{Params: one(9), Average: one(2)}) }, 2},
		{func() error { return os.Remove(filepath.Join(string(f), "checkpoint.safetensors")) }, 1},
		{func() error { return f.WriteModel(one(3)) }, 3},
		{func() error { return f.Reopen(checkpoint) }, 4},
	} {
		err := c.write()
		params, averaged, other := f.Model()
		if err != nil || other != nil || dense.At(params["w"], 0) != c.want || averaged != (c.want == 2) {
			t.Fatalf("got %v, want %v: %v, %v", params, c.want, err, other)
		}
	}
	if kept := must(disk.ReadArchive(filepath.Join(string(f), "model.step-7.safetensors"))); dense.At(kept.Tensors["w"], 0) != 3 {
		t.Errorf("reopening keeps %v", kept)
	}
}

func TestALogIsCutBackToItsCheckpoint(t *testing.T) {
	f := created(t)
	var sizes store.LogSizes
	for _, steps := range [][2]int{{1, 2}, {3, 4}} { // the second row of each comes after the checkpoint
		log := must(f.OpenLog(sizes))
		err := log.Row(store.LogRow{Step: steps[0], Values: map[string]float64{"loss": math.Inf(1)}})
		sizes = must(log.Sync())
		if err := errors.Join(err, log.Row(store.LogRow{Step: steps[1]})); err != nil {
			t.Fatal(err)
		}
		log.Close()
	}
	if rows := must(f.LogRows()); len(rows) != 3 || rows[1].Step != 3 || !math.IsNaN(rows[0].Values["loss"]) {
		t.Errorf("the log is %v", rows)
	}
}
