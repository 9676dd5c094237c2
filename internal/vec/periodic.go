//go:build (amd64 || arm64) && !noasm

package vec

import "math"

// A periodicKernel is Sin or Cos in assembly. It copies angles that are too large for it to dst unchanged, and returns
// whether there were any.
type periodicKernel[T Float] = func(dst, x []T) bool

func finishSin[T Float](kernel periodicKernel[T]) func(dst, x, _ []T) {
	return finish(kernel, math.Sin)
}
func finishCos[T Float](kernel periodicKernel[T]) func(dst, x, _ []T) {
	return finish(kernel, math.Cos)
}

// finish wraps kernel so that f computes the angles that kernel has left unchanged. No sine or cosine is larger than 1
// in magnitude, so those angles can be found in dst, even if dst is x.
func finish[T Float](kernel periodicKernel[T], f func(float64) float64) func(dst, x, _ []T) {
	return func(dst, x, _ []T) {
		if !kernel(dst, x) {
			return
		}
		for i, v := range dst {
			if v < -1 || v > 1 {
				dst[i] = T(f(float64(v)))
			}
		}
	}
}
