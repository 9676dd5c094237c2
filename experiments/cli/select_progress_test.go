package cli

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// The clock of synctest is not the real one.
func TestALongSearchShowsItsProgress(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		s := &search{rows: 500, wanted: 10, growing: true}
		follow(&log, false, 2*time.Second, s)()
		stop := follow(&log, false, 2*time.Second, s)
		time.Sleep(3 * time.Second)
		s.note(3, 1200)
		time.Sleep(10 * time.Second)
		stop()
		if want := "select  comparing 500 rows  2s\nselect 3/10  1200 gains computed  12s\n"; log.String() != want {
			t.Errorf("got %q, want %q", log.String(), want)
		}
	})
}
