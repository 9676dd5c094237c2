// Package stream gives random numbers that are addressed by an index, such as a training step: those of step 7 do not
// depend on whether steps 0 to 6 drew any. Code that draws this way has no random state to save, and repeats itself
// exactly from any step.
package stream

import (
	"crypto/sha256"
	"encoding/binary"
	"math/rand/v2"
)

// Named returns the generator for one purpose of a run. Draws for other purposes do not affect it.
func Named(seed int64, purpose string) *rand.Rand {
	key := sha256.Sum256(binary.LittleEndian.AppendUint64([]byte(purpose), uint64(seed)))
	return rand.New(rand.NewChaCha8(key))
}

// A Stream is a family of independent generators, one for each index.
type Stream struct {
	key    [32]byte
	source rand.ChaCha8
	rng    *rand.Rand
}

// New draws a stream's key from rng.
func New(rng *rand.Rand) *Stream {
	s := new(Stream)
	for i := 8; i < len(s.key); i += 8 {
		binary.LittleEndian.PutUint64(s.key[i:], rng.Uint64())
	}
	s.rng = rand.New(&s.source)
	return s
}

// At returns generator i at its start. It is valid until the next call.
func (s *Stream) At(i int) *rand.Rand {
	binary.LittleEndian.PutUint64(s.key[:], uint64(i))
	s.source.Seed(s.key)
	return s.rng
}

// Permute fills order with 0, 1, … in random order.
func Permute(order []int, rng *rand.Rand) {
	for i := range order {
		j := rng.IntN(i + 1)
		order[i] = order[j]
		order[j] = i
	}
}
