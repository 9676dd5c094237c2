package ranks

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/settings"
)

// In a vote, each rank states its purpose: the length of the sum that it is about to take part in, or one of these
// values.
const (
	pausing = -1 - iota
	leaving
)

var errOutOfStep = errors.New("the ranks have fallen out of step; a stepper of your own must take the same sums on every rank")

// vote returns nil if no rank has a fault and all state the same purpose. Any other outcome is an error that stays with
// the group.
func (g *Group) vote(purpose int, fault error) error {
	if g.failure != nil {
		return g.failure
	}
	own := float64(purpose % (1 << 20))
	tally := []float64{0, own, own * own}
	if fault != nil {
		tally[0] = 1
	}
	add(g, tally)
	switch {
	case tally[0] > 0:
		g.failure = g.firstFault(fault)
	case tally[1]*tally[1] != tally[2]*float64(g.Size()): // their variance is not 0
		g.failure = errOutOfStep
	}
	return g.failure
}

// Agree returns nil if every rank passes nil. Otherwise every rank gets the error of the lowest rank that has one, from
// this call and from every later exchange.
func (g *Group) Agree(fault error) error {
	if g == nil {
		return fault
	}
	return g.vote(pausing, fault)
}

// Leave is a last Agree, after which the transport is closed. Later calls only return their argument.
func (g *Group) Leave(fault error) error {
	if g == nil || g.left {
		return fault
	}
	err := g.vote(leaving, fault)
	g.left = true
	g.transport.Close()
	if errors.Is(fault, err) { // the caller's error already wraps the agreed one
		return fault
	}
	return err
}

// A report is one rank's error in the form that is sent to the other ranks.
type report struct {
	Text, Key         string
	Stopped, Diverged bool
}

func (r *report) Error() string { return r.Text }

func (r *report) Is(target error) bool {
	return r.Stopped && target == context.Canceled || r.Diverged && target == dense.ErrNonFinite
}

func (g *Group) firstFault(fault error) error {
	var own *report
	if fault != nil {
		own = &report{Text: fault.Error(), Stopped: errors.Is(fault, context.Canceled), Diverged: errors.Is(fault, dense.ErrNonFinite)}
	}
	if mistake, ok := errors.AsType[*settings.Error](fault); ok && mistake.Key != "" {
		own.Key, own.Text = mistake.Key, mistake.Err.Error()
	}
	all, err := gather(g, own)
	if err != nil {
		return err
	}
	rank := slices.IndexFunc(all, func(r *report) bool { return r != nil })
	switch {
	case rank == g.Rank():
		return fault
	case all[rank].Key != "":
		return settings.Errorf(all[rank].Key, "on rank %d, %w", rank, all[rank])
	default:
		return fmt.Errorf("rank %d: %w", rank, all[rank])
	}
}

// Gather returns every rank's value, in rank order. It is meant for small values that JSON can encode.
func Gather[V any](g *Group, own V) ([]V, error) {
	if g == nil {
		return []V{own}, nil
	}
	if err := g.Agree(nil); err != nil {
		return nil, err
	}
	return gather(g, own)
}

// gather is Gather without the vote. The transport can only sum, so each rank writes the bytes of its JSON as numbers
// into its own range of a vector, which the other ranks leave zero.
func gather[V any](g *Group, own V) ([]V, error) {
	text, _ := json.Marshal(own) // if it fails, every rank fails to read it
	ends := make([]float64, g.Size()+1)
	for rank := g.Rank() + 1; rank <= g.Size(); rank++ {
		ends[rank] = float64(len(text))
	}
	add(g, ends)
	numbers := make([]float32, int(ends[g.Size()]))
	for i, b := range text {
		numbers[int(ends[g.Rank()])+i] = float32(b)
	}
	add(g, numbers)
	all := make([]V, g.Size())
	for rank := range all {
		text = text[:0]
		for _, b := range numbers[int(ends[rank]):int(ends[rank+1])] {
			text = append(text, byte(b))
		}
		if err := json.Unmarshal(text, &all[rank]); err != nil {
			return nil, fmt.Errorf("a message from rank %d: %w", rank, err)
		}
	}
	return all, nil
}

// Differs returns a rank whose value is not that of rank 0, or 0 if there is none.
func Differs[V comparable](g *Group, own V) (rank int, err error) {
	all, err := Gather(g, own)
	return max(0, slices.IndexFunc(all, func(v V) bool { return v != all[0] })), err
}
