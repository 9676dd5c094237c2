//go:build !noasm

package vec

import "golang.org/x/sys/cpu"

// assembly lists what this processor can run, best first.
func assembly() (sets []instructionSet) {
	if !cpu.X86.HasAVX2 || !cpu.X86.HasFMA {
		return nil
	}
	if cpu.X86.HasAVX512F && cpu.X86.HasAVX512DQ && cpu.X86.HasAVX512VL {
		sets = append(sets, instructionSet{"avx512", completed(avx512F32), completed(avx512F64)})
	}
	return append(sets, instructionSet{"avx2", completed(avx2F32), completed(avx2F64)})
}

// completed fills in the functions that have no assembly.
func completed[T Float](k kernels[T]) *kernels[T] {
	for f, twin := range plainMaps[T]() {
		if k.maps[f] == nil {
			k.maps[f] = twin
		}
	}
	return &k
}
