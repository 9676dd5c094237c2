package data

import (
	"cmp"
	"context"
	"crypto/md5"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/reef/reef/internal/disk"
	"github.com/reef/reef/internal/settings"
)

// A remote is a file of a named set.
type remote struct {
	file, url string
	checksum  string // SHA-256 or MD5, as published; may be empty
}

// fetch returns the path of a file of the named set: in $REEF_DATA/NAME, or in the user's cache, where it downloads it once.
func (c Config) fetch(r remote) (string, error) {
	wanted := filepath.Join(cmp.Or(os.Getenv("REEF_DATA"), "$REEF_DATA"), c.Name)
	cache, err := os.UserCacheDir()
	cache = filepath.Join(cache, "reef", c.Name)
	for _, path := range []string{filepath.Join(wanted, r.file), filepath.Join(wanted, strings.TrimSuffix(r.file, ".gz")), filepath.Join(cache, r.file)} {
		if disk.Exists(path) {
			return path, nil
		}
	}
	if !c.Download {
		err = errors.New("data.download is false")
	}
	if err == nil {
		err = r.download(cache)
	}
	if err != nil {
		return "", settings.Errorf("data.name", "cannot download %s (%s); get it from %s and put it in %s or %s", r.file, err.Error(), r.url, wanted, cache)
	}
	return filepath.Join(cache, r.file), nil
}

// patience is how long a download may stand still.
const patience = 30 * time.Second

func (r remote) download(dir string) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(dir, disk.LockName)) // the trials of a sweep all come here at once
	if err := lock.Lock(); err != nil {
		return err
	}
	defer func() { _ = lock.Unlock() }()
	if disk.Exists(filepath.Join(dir, r.file)) {
		return nil
	}

	ctx, cancel := context.WithCancelCause(context.Background())
	defer cancel(nil)
	stall := time.AfterFunc(patience, func() { cancel(errors.New("the server has stopped answering")) })
	defer stall.Stop()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, r.url, nil)
	if err != nil {
		return err
	}
	request.Header.Set("Accept-Encoding", "identity") // or a .gz could arrive unpacked
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return errors.Unwrap(err)
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK || strings.HasPrefix(response.Header.Get("Content-Type"), "text/html") {
		return fmt.Errorf("the server answers %s with %s", response.Status, response.Header.Get("Content-Type"))
	}

	sum, bar := sha256.New(), progressbar.DefaultBytesSilent(response.ContentLength)
	if len(r.checksum) == 2*md5.Size {
		sum = md5.New()
	}
	if _, _ = fmt.Fprintf(os.Stderr, "reef: downloading %s to %s\n", r.url, dir); term.IsTerminal(int(os.Stderr.Fd())) {
		bar = progressbar.DefaultBytes(response.ContentLength, r.file)
	}
	return disk.Write(filepath.Join(dir, r.file), func(w io.Writer) error {
		if _, err := io.Copy(io.MultiWriter(w, sum, bar, alive{stall}), response.Body); err != nil {
			return err
		}
		if got := hex.EncodeToString(sum.Sum(nil)); r.checksum != "" && got != r.checksum {
			return fmt.Errorf("its checksum is %s, not the published %s", got, r.checksum)
		}
		return nil
	})
}

// alive puts off a timer with every write.
type alive struct{ *time.Timer }

func (a alive) Write(p []byte) (int, error) {
	a.Reset(patience)
	return len(p), nil
}
