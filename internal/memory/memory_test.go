package memory

import (
	"bytes"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/reef/reef/internal/memory/memorytest"
)

func TestTheErrorGivesBothSizesAndTheRemedy(t *testing.T) {
	want := regexp.MustCompile(`^not enough memory for 9 rows: 1.28 PB needed, [\d.]+ [MGT]B available; use fewer$`)
	if err := Check(1.28e15, "9 rows", "use fewer"); err == nil || !want.MatchString(err.Error()) {
		t.Errorf("got %v", err)
	}
	if err := Check(1e6, "9 rows", "use fewer"); err != nil {
		t.Error(err)
	}
}

var garbage []byte

func TestWhatPassesFitsTheAddressSpace(t *testing.T) {
	memorytest.Limit(t, 800e6, func() {
		if Available() > 800e6 || Available() < 400e6 {
			t.Fatalf("%s is available of 800 MB", size(Available()))
		}
		if err := Check(450e6, "a table", ""); err != nil {
			t.Fatal(err)
		}
		held := make([]byte, 450e6)
		if Check(450e6, "another", "") == nil {
			t.Error("a second table is allowed")
		}
		for range 600_000 { // the collector must run before the heap doubles
			garbage = bytes.Repeat([]byte{1}, 1000)
		}
		runtime.KeepAlive(held)
		if err := Check(200e6, "a table, once the first is free", ""); err != nil {
			t.Error(err)
		}
	})
}

func TestASliceGrowsUntilMemoryEnds(t *testing.T) {
	memorytest.Limit(t, 800e6, func() {
		var s []float64
		var err error
		for err == nil {
			s = s[:cap(s)]
			s, err = Grow(s, 1000, "rows", "use fewer")
		}
		if len(s)*8 < 100e6 || !strings.HasSuffix(err.Error(), "use fewer") {
			t.Errorf("after %d items: %v", len(s), err)
		}
	})
}
