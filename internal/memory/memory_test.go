package memory

import (
	"bytes"
	"regexp"
	"runtime"
	"slices"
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

func TestDiscardLeavesWhatIsStillToBeRead(t *testing.T) {
	s := bytes.Repeat([]byte{1}, 5*piece)
	const first, end = 100, 3*piece + 777
	for from := 0; from < end; from += 123_457 {
		Discard(s[first:], from, min(from+123_457, end))
	}
	if bytes.Contains(s[:first], []byte{0}) || bytes.Contains(s[first+end:], []byte{0}) {
		t.Error("items outside the stretch are lost")
	}
	if gone := bytes.Count(s, []byte{0}); runtime.GOOS == "linux" && gone < 2*piece {
		t.Errorf("only %d bytes have gone back", gone)
	}
}

func TestALargeSliceKeepsItsItemsAsItGrows(t *testing.T) {
	s := make([]int32, 2*piece+5)
	for i := range s {
		s[i] = int32(i)
	}
	want := slices.Clone(s)
	if got, err := Grow(s, 1, "rows", ""); err != nil || !slices.Equal(got, want) {
		t.Errorf("the items differ, or %v", err)
	}
}
