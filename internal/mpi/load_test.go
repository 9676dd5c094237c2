//go:build linux && !static

package mpi

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ebitengine/purego"
)

// A stand-in answers only what a library may be asked before it starts.
const standIn = `#include <string.h>
int MPI_Init_thread() { return 0; }
int MPI_Get_library_version(char *text, int *n) { strcpy(text, "%s"); *n = strlen(text); return 0; }
int MPI_Abi_get_version(int *major, int *minor) { *major = %d; *minor = 0; return 0; }
`

func TestALibraryGetsTheConstantsOfItsOwnABI(t *testing.T) {
	if _, err := exec.LookPath("cc"); err != nil {
		t.Skip("no C compiler is on the PATH, to build stand-ins with")
	}
	for _, c := range []struct {
		name  string
		major int
		want  abi // or none, for a refusal
	}{
		{"MPICH Version: 5.0", -1, mpichABI},
		{"MPICH Version: 5.0", 1, standardABI},
		{"Intel(R) MPI Library 2021", -1, mpichABI},
		{"MPICH Version: 9", 2, abi{}},
		{"HPE MPT 2.2", -1, abi{}},
	} {
		path := filepath.Join(t.TempDir(), "libmpi.so")
		build := exec.Command("cc", "-shared", "-fPIC", "-x", "c", "-o", path, "-")
		build.Stdin = strings.NewReader(fmt.Sprintf(standIn, c.name, c.major))
		if out, err := build.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		handle, err := purego.Dlopen(path, purego.RTLD_NOW|purego.RTLD_LOCAL)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := abiOf(handle); got != c.want || (err != nil) != (c.want == abi{}) {
			t.Errorf("%s with ABI %d: got %x, %v", c.name, c.major, got, err)
		}
	}
}
