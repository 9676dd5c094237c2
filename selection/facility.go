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
	size   int       // of the set

	few     int       // the most clients that are listed
	listed  []int     // how many each candidate has, or −1
	clients []int32   // few for each candidate, and spare places
	offers  []float64 // its similarity to each of those
}

const (
	maxClients  = 1 << 24 // bounds the lists together, at 200 MB
	listingSize = 8       // of a set that is likely to grow long enough for lists to pay
)

// NewFacilityLocation scores how well a set represents all items: Σᵢ max(0, maxⱼ sᵢⱼ) over j in the set.
// It is monotone and submodular. With kernel.Nearness it is the objective of k-medoids.
func NewFacilityLocation(s kernel.Similarity) Function {
	if s == nil {
		return nil // which a maximiser refuses
	}
	n := s.Len()
	few := min(n/16, maxClients/max(n, 1))
	room := n * (few + vec.SpareIndices)
	f := &facilityLocation{
		Similarity: s, served: make([]float64, n),
		few: few, listed: make([]int, n), clients: vec.Large[int32](room), offers: vec.Large[float64](room),
	}
	f.Reset()
	if blocks, ok := s.(blockedSimilarity); ok {
		return &blockedFacility{f, blocks}
	}
	return f
}

func (f *facilityLocation) Reset() {
	clear(f.served)
	f.size = 0
	for j := range f.listed {
		f.listed[j] = -1
	}
}

func (f *facilityLocation) Add(j int) {
	f.size++
	if f.listed[j] < 0 {
		vec.Map(vec.Maximum, f.served, f.served, f.Row(j))
		return
	}
	clients, offers := f.list(j)
	for at, i := range clients[:f.listed[j]] {
		f.served[i] = max(f.served[i], offers[at])
	}
}

func (f *facilityLocation) Gain(j int) (gain float64) {
	if f.listed[j] < 0 {
		gain = f.scan(j, 0, f.Row(j))
	}
	if f.listed[j] < 0 {
		return gain
	}
	return f.listedGain(j)
}

func (f *facilityLocation) list(j int) (clients []int32, offers []float64) {
	room := f.few + vec.SpareIndices
	return f.clients[j*room:][:room], f.offers[j*room:][:room]
}

// scan returns the gain from a piece of row j, and lists its clients until they prove many. A NaN is a client, so that it shows in the gain.
func (f *facilityLocation) scan(j, from int, piece []float64) float64 {
	served, n := f.served[from:][:len(piece)], f.listed[j]
	if from == 0 && f.size >= listingSize {
		n = 0
	}
	allowed := min(f.few, f.few/8+f.few*(from+len(piece))/len(f.served)) // a list that starts too fast is given up early
	if n >= 0 && n+vec.Above(piece, served) > allowed {
		n = -1
	}
	if n >= 0 {
		clients, offers := f.list(j)
		found := vec.IndicesAbove(clients[n:], piece, served)
		for at := n; at < n+found; at++ {
			offers[at] = piece[clients[at]]
			clients[at] += int32(from)
		}
		n += found
	}
	f.listed[j] = n
	return vec.Excess(piece, served)
}

// listedGain also drops the clients that j has lost.
func (f *facilityLocation) listedGain(j int) (gain float64) {
	clients, offers := f.list(j)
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

// A blockedSimilarity is not stored, has no negative item, and computes many rows faster together.
type blockedSimilarity interface {
	RowSum(j int) float64
	Sweep(items []int, visit func(at, from int, piece []float64))
}

// blockedFacility is facility location on such a similarity.
type blockedFacility struct {
	*facilityLocation
	blocks blockedSimilarity
}

func (f *blockedFacility) Gain(j int) float64 {
	var gain [1]float64
	f.gains(gain[:], []int{j})
	return gain[0]
}

// gains takes distinct items.
func (f *blockedFacility) gains(dst []float64, items []int) {
	var unlisted, places []int
	for at, j := range items {
		dst[at] = 0
		switch {
		case f.size == 0:
			dst[at] = f.blocks.RowSum(j)
		case f.listed[j] < 0:
			unlisted, places = append(unlisted, j), append(places, at)
		}
	}
	f.blocks.Sweep(unlisted, func(at, from int, piece []float64) { dst[places[at]] += f.scan(unlisted[at], from, piece) })
	for at, j := range items {
		if f.listed[j] >= 0 {
			dst[at] = f.listedGain(j)
		}
	}
}
