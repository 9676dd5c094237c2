//go:build unix

package disk

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func TestALockHasThePermissionsOfAnyOtherFile(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o002))
	dir := t.TempDir()
	unlock, err := Lock(dir)
	if err != nil {
		t.Fatal(err)
	}
	defer unlock()
	if info, err := os.Stat(filepath.Join(dir, LockName)); err != nil || info.Mode().Perm() != 0o664 {
		t.Errorf("got %v, %v", info.Mode(), err)
	}
}

func TestAFileSystemWithoutLocksIsNamed(t *testing.T) {
	for _, cause := range []error{syscall.ENOLCK, syscall.ENOSYS, &fs.PathError{Op: "flock", Err: syscall.EOPNOTSUPP}} {
		if err := lockError("runs", cause); !strings.Contains(err.Error(), "no file locks") {
			t.Error(err)
		}
	}
}
