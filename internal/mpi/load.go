//go:build (linux || darwin) && (amd64 || arm64) && !static

package mpi

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"unsafe"

	"github.com/ebitengine/purego"
)

// An abi holds the constants that differ between families of MPI libraries.
type abi struct {
	world, float, double, sum, inPlace uintptr
	serialized                         int32 // MPI_THREAD_SERIALIZED: any thread may call, one at a time
}

var (
	standardABI = abi{world: 0x101, float: 0x210, double: 0x214, sum: 0x21, inPlace: 1, serialized: 2048} // of MPI 5
	mpichABI    = abi{world: 0x44000000, float: 0x4c00040a, double: 0x4c00080b, sum: 0x58000003, inPlace: ^uintptr(0), serialized: 2}
	mpichFamily = regexp.MustCompile(`(?i)MPICH|MVAPICH|Intel\(R\) MPI|ParaStation`)
)

// abiOf identifies a loaded library's ABI. It uses only calls that MPI allows before initialisation, because
// initialising with the wrong constants would crash.
func abiOf(handle uintptr) (abi, error) {
	symbol := func(name string) uintptr {
		address, _ := purego.Dlsym(handle, name) // 0 if there is none
		return address
	}
	if symbol("MPI_Init_thread") == 0 || symbol("MPI_Get_library_version") == 0 {
		return abi{}, errors.New("it is no MPI library")
	}
	major, minor := int32(-1), int32(-1) // −1 means that the library has an ABI of its own
	if symbol("MPI_Abi_get_version") != 0 {
		var version func(major, minor *int32) int32
		purego.RegisterLibFunc(&version, handle, "MPI_Abi_get_version")
		version(&major, &minor)
	}
	var describe func(text *byte, length *int32) int32
	purego.RegisterLibFunc(&describe, handle, "MPI_Get_library_version")
	text, length := make([]byte, 8192), int32(0)
	describe(&text[0], &length)
	name, _, _ := strings.Cut(string(text), "\x00")
	switch {
	case major == 1:
		return standardABI, nil
	case major >= 0:
		return abi{}, fmt.Errorf("it has version %d.%d of the standard ABI, and reef knows version 1", major, minor)
	case symbol("ompi_mpi_comm_world") != 0: // Open MPI's constants are the addresses of its symbols
		return abi{symbol("ompi_mpi_comm_world"), symbol("ompi_mpi_float"), symbol("ompi_mpi_double"), symbol("ompi_mpi_op_sum"), 1, 2}, nil
	case mpichFamily.MatchString(name):
		return mpichABI, nil
	}
	return abi{}, fmt.Errorf("reef does not know the ABI of %.60q", name)
}

// candidates lists the usual names of the library that goes with the launcher.
func candidates() []string {
	openMPI, mpich := []string{"libmpi.so.40"}, []string{"libmpi.so.12", "libmpich.so.12", "libmpi_abi.so.1"}
	if runtime.GOOS == "darwin" {
		openMPI, mpich = []string{"libmpi.40.dylib"}, []string{"libmpi.12.dylib"}
	}
	switch {
	case os.Getenv("OMPI_COMM_WORLD_SIZE") != "":
		return openMPI
	case os.Getenv("PMI_SIZE") != "":
		return slices.Concat(mpich, openMPI)
	}
	return slices.Concat(openMPI, mpich)
}

func open(path string) (uintptr, error) {
	// Many MPI libraries use UCX, which would take over the signals that Go turns into panics.
	if err := errors.Join(os.Setenv("UCX_ERROR_SIGNALS", ""), os.Setenv("UCX_DEBUG_SIGNO", "0")); err != nil {
		return 0, err
	}
	names, first := candidates(), error(nil)
	if path != "" {
		names = []string{path}
	}
	for _, name := range names {
		handle, err := purego.Dlopen(name, purego.RTLD_NOW|purego.RTLD_GLOBAL) // Open MPI's plugins need its symbols
		if err == nil {
			return handle, nil
		}
		first = cmp.Or(first, err)
	}
	return 0, fmt.Errorf("cannot load %s (%w); install Open MPI or MPICH, load its module, or give the library's path", strings.Join(names, " or "), first)
}

func load(path string) (*library, error) {
	handle, err := open(path)
	if err != nil {
		return nil, err
	}
	h, err := abiOf(handle)
	if err != nil {
		return nil, fmt.Errorf("cannot use %s: %w; name the libmpi of Open MPI or MPICH, or a libmpi_abi", cmp.Or(path, "the MPI library"), err)
	}
	var (
		start      func(argc, argv uintptr, required int32, provided *int32) int32
		rank, size func(comm uintptr, answer *int32) int32
		allReduce  func(send uintptr, receive unsafe.Pointer, count int32, kind, op, comm uintptr) int32
		finalize   func() int32
	)
	purego.RegisterLibFunc(&start, handle, "MPI_Init_thread")
	purego.RegisterLibFunc(&rank, handle, "MPI_Comm_rank")
	purego.RegisterLibFunc(&size, handle, "MPI_Comm_size")
	purego.RegisterLibFunc(&allReduce, handle, "MPI_Allreduce")
	purego.RegisterLibFunc(&finalize, handle, "MPI_Finalize")

	// By default a call that fails ends the whole job, so no result needs checking.
	var provided, own, all int32
	stop := onOneThread(func() { start(0, 0, h.serialized, &provided) }, func() { finalize() })
	if provided < h.serialized {
		stop()
		return nil, errors.New("the library was built without threads; name one that has MPI_THREAD_SERIALIZED")
	}
	rank(h.world, &own)
	size(h.world, &all)
	return &library{int(own), int(all), func(items unsafe.Pointer, count int, single bool) {
		kind := h.double
		if single {
			kind = h.float
		}
		allReduce(h.inPlace, items, int32(count), kind, h.sum, h.world)
	}, stop}, nil
}
