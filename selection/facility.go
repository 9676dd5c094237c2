package selection

import (
	"github.com/reef/reef/internal/vec"
	"github.com/reef/reef/selection/kernel"
)

type facilityLocation struct {
	kernel.Similarity
	served, rise []float64 // served is each item's largest similarity to the set
}

// NewFacilityLocation scores how well a set represents all items: Σᵢ max(0, maxⱼ sᵢⱼ) over j in the set.
// It is monotone and submodular. With kernel.Nearness it is the objective of k-medoids.
func NewFacilityLocation(s kernel.Similarity) Function {
	if s == nil {
		return nil // which a maximiser refuses
	}
	return &facilityLocation{s, make([]float64, s.Len()), make([]float64, s.Len())}
}

func (f *facilityLocation) Reset()    { clear(f.served) }
func (f *facilityLocation) Add(j int) { vec.Map(vec.Maximum, f.served, f.served, f.Row(j)) }

func (f *facilityLocation) Gain(j int) float64 {
	vec.Map(vec.Sub, f.rise, f.Row(j), f.served)
	vec.Map(vec.ReLU, f.rise, f.rise, nil)
	return vec.Sum(f.rise)
}
