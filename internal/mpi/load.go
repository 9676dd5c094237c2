//go:build (linux || darwin) && (amd64 || arm64) && !static

package mpi

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"unsafe"

	"github.com/ebitengine/purego"
)

// handles are the constants in which the two families of libraries differ.
type handles struct{ world, float, double, sum, inPlace uintptr }

// MPICH's are numbers, which Intel's, Cray's and MVAPICH share. Open MPI's are the addresses of its symbols.
func handlesOf(symbol func(name string) uintptr) handles {
	if world := symbol("ompi_mpi_comm_world"); world != 0 {
		return handles{world, symbol("ompi_mpi_float"), symbol("ompi_mpi_double"), symbol("ompi_mpi_op_sum"), 1}
	}
	return handles{0x44000000, 0x4c00040a, 0x4c00080b, 0x58000003, ^uintptr(0)}
}

// candidates lists the usual names of the library that goes with the launcher.
func candidates() []string {
	openMPI, mpich := []string{"libmpi.so.40"}, []string{"libmpi.so.12", "libmpich.so.12"}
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
	// UCX, under many MPIs, would take over the signals by which Go finds its panics.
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
	symbol := func(name string) uintptr {
		address, _ := purego.Dlsym(handle, name) // 0 if there is none
		return address
	}
	if symbol("MPI_Init_thread") == 0 {
		return nil, fmt.Errorf("%s is no MPI library; name the libmpi of Open MPI or MPICH", path)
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
	const serialized = 2 // calls come from any thread, one at a time
	var provided, own, all int32
	if start(0, 0, serialized, &provided); provided < serialized {
		finalize()
		return nil, errors.New("the library was built without threads; name one that has MPI_THREAD_SERIALIZED")
	}
	h := handlesOf(symbol)
	rank(h.world, &own)
	size(h.world, &all)
	return &library{int(own), int(all), func(items unsafe.Pointer, count int, single bool) {
		kind := h.double
		if single {
			kind = h.float
		}
		allReduce(h.inPlace, items, int32(count), kind, h.sum, h.world)
	}, func() { finalize() }}, nil
}
