package selection

import (
	"github.com/reef/reef/internal/vec"
	"github.com/reef/reef/selection/kernel"
)

// A candidate's gain comes from its clients: the items that it would serve better than the set does. As the set
// grows it only loses clients. Once they are few they are listed, and its row of the similarity is not read again.
type facilityLocation struct {
	kernel.Similarity
	served []float64 // each item's largest similarity to the set

	few     int       // the most clients that are listed
	listed  []int     // how many each candidate has, or −1
	clients []int32   // few for each candidate
	offers  []float64 // its similarity to each of those
}

// maxClients bounds the lists together, at 200 MB.
const maxClients = 1 << 24

// NewFacilityLocation scores how well a set represents all items: Σᵢ max(0, maxⱼ sᵢⱼ) over j in the set.
// It is monotone and submodular. With kernel.Nearness it is the objective of k-medoids.
func NewFacilityLocation(s kernel.Similarity) Function {
	if s == nil {
		return nil // which a maximiser refuses
	}
	n := s.Len()
	if blocks, ok := s.(blockedSimilarity); ok {
		return &blockedFacility{blocks, make([]float64, n), true}
	}
	few := min(n/16, maxClients/max(n, 1))
	f := &facilityLocation{s, make([]float64, n), few, make([]int, n), vec.Large[int32](n * few), vec.Large[float64](n * few)}
	f.Reset()
	return f
}

func (f *facilityLocation) Reset() {
	clear(f.served)
	for j := range f.listed {
		f.listed[j] = -1
	}
}

func (f *facilityLocation) Add(j int) { vec.Map(vec.Maximum, f.served, f.served, f.Row(j)) }

func (f *facilityLocation) Gain(j int) (gain float64) {
	clients, offers := f.clients[j*f.few:], f.offers[j*f.few:]
	if f.listed[j] < 0 {
		row := f.Row(j)
		if vec.Above(row, f.served) > f.few {
			return vec.Excess(row, f.served)
		}
		f.listed[j] = f.list(clients, offers, row)
	}
	kept := 0
	for at, i := range clients[:f.listed[j]] {
		rise := max(0, offers[at]-f.served[i])
		gain, clients[kept], offers[kept] = gain+rise, i, offers[at]
		if rise != 0 {
			kept++
		}
	}
	f.listed[j] = kept
	return gain
}

// list finds the clients of a row, and counts them. A NaN is one, so that it shows in the gain.
func (f *facilityLocation) list(clients []int32, offers, row []float64) (n int) {
	for i, served := range f.served[:len(row)] {
		if !(row[i] <= served) {
			clients[n], offers[n] = int32(i), row[i]
			n++
		}
	}
	return n
}

// A blockedSimilarity is not stored, has no negative item, and computes many rows faster together.
type blockedSimilarity interface {
	kernel.Similarity
	RowSum(j int) float64
	Excesses(dst []float64, items []int, floor []float64)
}

// blockedFacility is facility location on such a similarity.
type blockedFacility struct {
	blockedSimilarity
	served []float64
	empty  bool
}

func (f *blockedFacility) Reset() {
	clear(f.served)
	f.empty = true
}

func (f *blockedFacility) Add(j int) {
	vec.Map(vec.Maximum, f.served, f.served, f.Row(j))
	f.empty = false
}

func (f *blockedFacility) Gain(j int) float64 {
	var gain [1]float64
	f.gains(gain[:], []int{j})
	return gain[0]
}

func (f *blockedFacility) gains(dst []float64, items []int) {
	if !f.empty {
		f.Excesses(dst, items, f.served)
		return
	}
	for i, j := range items {
		dst[i] = f.RowSum(j)
	}
}
