package alloctest

import "testing"

var kept []byte

func TestWarmSeesOneAllocation(t *testing.T) {
	if n := Warm(func() { kept = make([]byte, 64) }); n != 1 || len(kept) != 64 {
		t.Errorf("got %d", n)
	}
}
