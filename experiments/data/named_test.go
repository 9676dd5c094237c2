package data

import (
	"crypto/md5"
	"crypto/sha256"
	"fmt"
	"image/color"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"gorgonia.org/tensor"

	"github.com/reef/reef/experiments/data/internal/formattest"
	"github.com/reef/reef/internal/dense"
)

// emptyHome gives the test an empty $REEF_DATA and an empty cache, and returns reef's folder in that.
func emptyHome(t *testing.T) string {
	for _, name := range []string{"REEF_DATA", "HOME", "XDG_CACHE_HOME", "LocalAppData"} {
		t.Setenv(name, t.TempDir())
	}
	return filepath.Join(must(os.UserCacheDir()), "reef")
}

// served registers the set "served", whose one file comes from a loopback server, and counts the requests.
func served(t *testing.T, checksum string, handler http.HandlerFunc) (Config, *httptest.Server, *atomic.Int32) {
	requests := new(atomic.Int32)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		handler(w, r)
	}))
	namedSets["served"] = namedSet{train: namedPart{rows: at(server.URL+"/", "t.csv", checksum)}}
	usual := pauses
	pauses = make([]time.Duration, len(usual))
	t.Cleanup(func() {
		pauses = usual
		server.Close()
		delete(namedSets, "served")
	})
	c := DefaultConfig()
	c.Name = "served"
	return c, server, requests
}

const servedText = "5,2\n3,4\n"

func serveText(w http.ResponseWriter, _ *http.Request) { must(w.Write([]byte(servedText))) }

func TestASetIsDownloadedOnce(t *testing.T) {
	for _, checksum := range []string{"", fmt.Sprintf("%x", sha256.Sum256([]byte(servedText))), fmt.Sprintf("%x", md5.Sum([]byte(servedText)))} {
		emptyHome(t)
		c, _, requests := served(t, checksum, serveText)
		var trials sync.WaitGroup
		for range 4 {
			trials.Go(func() {
				if set, err := Load(c, 1, tensor.Float64); err != nil || !slices.Equal(items(set.Train), []float64{5, 2, 3, 4}) {
					t.Errorf("got %+v, %v", set, err)
				}
			})
		}
		trials.Wait()
		t.Setenv("REEF_DATA", formattest.Folder(t, "served/t.csv", "9,9\n")) // which comes before the cache
		if got := items(must(Load(c, 1, tensor.Float64)).Train); requests.Load() != 1 || got[0] != 9 {
			t.Errorf("%d requests, and then the rows %v", requests.Load(), got)
		}
	}
}

func TestAFailedDownloadLeavesNothingAndSaysWhatToDo(t *testing.T) {
	for want, handler := range map[string]http.HandlerFunc{
		"404":               http.NotFound,
		"text/html":         func(w http.ResponseWriter, _ *http.Request) { must(w.Write([]byte("<html>Sign in"))) },
		"not the published": serveText,
		"unexpected EOF": func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Length", "100")
			serveText(w, r)
		},
		"dial": nil, // offline
	} {
		cache := emptyHome(t)
		c, server, _ := served(t, strings.Repeat("0", 64), handler)
		if handler == nil {
			server.Close()
		}
		_, err := Load(c, 1, tensor.Float64)
		advice := fmt.Sprintf("get it from %s/t.csv and put it in %s", server.URL, filepath.Join(os.Getenv("REEF_DATA"), "served"))
		if left := must(filepath.Glob(filepath.Join(cache, "served", "t.csv*"))); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), advice) || left != nil {
			t.Errorf("got %v, want %q; files left: %v", err, want, left)
		}
	}
}

func TestOnlyADownloadThatParsesIsKept(t *testing.T) {
	for _, body := range []string{"", `{"error": "quota", "code": 7}`, "Please sign in", servedText[:6]} {
		cache := emptyHome(t)
		var mended atomic.Bool
		c, _, _ := served(t, "", func(w http.ResponseWriter, r *http.Request) {
			if mended.Load() {
				serveText(w, r)
			} else {
				must(io.WriteString(w, body))
			}
		})
		_, err := Load(c, 1, tensor.Float64)
		left := must(filepath.Glob(filepath.Join(cache, "served", "*t.csv*")))
		if err == nil || !strings.Contains(err.Error(), "is not the data") || left != nil {
			t.Errorf("%q: got %v; files left: %v", body, err, left)
		}
		mended.Store(true)
		if _, err := Load(c, 1, tensor.Float64); err != nil {
			t.Errorf("%q, and then the data: %v", body, err)
		}
	}
}

func TestFailuresThatMayPassAreTriedAgain(t *testing.T) {
	status := func(code int) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(code) }
	}
	raw := func(reply string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			connection, _, _ := http.NewResponseController(w).Hijack()
			must(io.WriteString(connection, reply))
			_ = connection.Close()
		}
	}
	for name, c := range map[string]struct {
		fail               http.HandlerFunc
		failures, requests int32
	}{
		"503":               {status(503), 3, 4},
		"500 for good":      {status(500), 99, 4},
		"429":               {status(429), 1, 2},
		"404":               {status(404), 1, 1},
		"no reply":          {raw(""), 1, 2},
		"cut short":         {raw("HTTP/1.1 200 OK\r\nContent-Length: 8\r\n\r\n5,2\n"), 2, 3},
		"cut, of no length": {raw("HTTP/1.0 200 OK\r\n\r\n5,2\n3,"), 1, 2},
	} {
		emptyHome(t)
		var seen atomic.Int32
		config, _, requests := served(t, "", func(w http.ResponseWriter, r *http.Request) {
			if seen.Add(1) <= c.failures {
				c.fail(w, r)
			} else {
				serveText(w, r)
			}
		})
		set, err := Load(config, 1, tensor.Float64)
		if requests.Load() != c.requests || (err == nil) != (c.requests > c.failures) || err == nil && dense.Rows(set.Train) != 2 {
			t.Errorf("%s: %d requests, and %v", name, requests.Load(), err)
		}
	}
}

// Small made-up copies, packed as the publishers pack them.
func TestArchivesOfNamedSets(t *testing.T) {
	emptyHome(t)
	record := func(class, pixel string) string { return class + strings.Repeat(pixel, 3072) }
	face := formattest.PNG(130, 130, func(int, int) color.RGBA { return color.RGBA{51, 51, 51, 255} })
	t.Setenv("REEF_DATA", formattest.Folder(t,
		"cifar10/cifar-10-binary.tar.gz", formattest.TarGz("c/data_batch_1.bin", record("\x01", "\x33"), "c/readme.html", "x", "c/test_batch.bin", record("\x02", "\xff"), "c/data_batch_2.bin", record("\x03", "\x00")),
		"svhn/train_32x32.mat", formattest.MATHeader+formattest.MATMatrix("X", []int32{1, 1, 3, 2}, 51, 0, 0, 0, 0, 0)+formattest.MATMatrix("y", []int32{2, 1}, 1, 3),
		"svhn/test_32x32.mat", formattest.MATHeader+formattest.MATMatrix("X", []int32{1, 1, 3, 1}, 0, 0, 0),
		"lfw/lfw.tgz", formattest.TarGz("lfw/a/1.png", face, "lfw/b/1.png", face, "lfw/b/2.png", face, "lfw/c/1.png", face),
		"year/YearPredictionMSD.txt.zip", formattest.Zip("YearPredictionMSD.txt", "2001,0.2,7\n1999,0.2,8\n2005,1,9\n")))
	for name, want := range map[string]struct {
		ends  []int
		width int
	}{"cifar10": {nil, 3072}, "svhn": {nil, 3}, "lfw": {[]int{2, 3}, 1024}, "year": {[]int{2}, 2}} {
		c, whole := DefaultConfig(), namedSets[name]
		c.Name, c.Download = name, false
		if _, err := Load(c, 1, tensor.Float64); want.ends != nil && (err == nil || !strings.Contains(err.Error(), "has only")) {
			t.Errorf("a partial copy of %s gives %v", name, err)
		}
		small := whole
		small.ends = want.ends
		namedSets[name] = small
		set, err := Load(c, 1, tensor.Float64)
		namedSets[name] = whole
		if err != nil || dense.Rows(set.Train) != 2 || dense.Rows(set.Test) != 1 || set.Width != want.width || dense.At(set.Train, 0) != 0.2 || set.Labels.Train == nil {
			t.Errorf("%s: got %+v, %v", name, set, err)
		}
	}
}

func TestMNISTLabels(t *testing.T) {
	formattest.DataFolder(t, "mnist")
	c := DefaultConfig()
	c.Name, c.Download = "mnist", false
	labels := must(c.readPart(namedSets["mnist"].test, nil)).labels
	for digit, want := range []int{980, 1135, 1032, 1010, 982, 892, 958, 1028, 974, 1009} {
		if got := strings.Count(strings.Join(labels, ""), strconv.Itoa(digit)); got != want {
			t.Errorf("%d test images show a %d, want %d", got, digit, want)
		}
	}
}
