//go:build !noasm

package vec

import "golang.org/x/sys/cpu"

// assembly lists what this processor can run, best first.
func assembly() (sets []instructionSet) {
	if !cpu.X86.HasAVX2 || !cpu.X86.HasFMA {
		return nil
	}
	if cpu.X86.HasAVX512F && cpu.X86.HasAVX512DQ && cpu.X86.HasAVX512VL {
		sets = append(sets, newSet("avx512", avx512F32, avx512F64))
	}
	return append(sets, newSet("avx2", avx2F32, avx2F64))
}
