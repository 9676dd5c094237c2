package mixture

import "github.com/reef/reef/graph"

// A Prior draws each component towards the mean m₀ and covariance S₀ of the training rows, so that none
// can collapse or vanish. Each strength counts as so many rows. The zero value is no prior. Its penalty is
//
//	Σₖ (a/2)·(tr(PₖS₀) − log det Pₖ) + (κ/2)·(μₖ − m₀)ᵀPₖ(μₖ − m₀) − ζ·log πₖ
//
// for the precisions P in standard units.
type Prior struct {
	Covariances float64 `toml:"prior_covariances" range:"[0,1e9]" help:"rows' worth of pull on each covariance, towards that of all the data; raise it against overfitting"` // a
	Means       float64 `toml:"prior_means" range:"[0,1e9]" help:"rows' worth of pull on each mean, towards that of all the data"`                                           // κ
	Weights     float64 `toml:"prior_weights" range:"[0,1e9]" help:"rows added to each component's weight"`                                                                  // ζ
}

// DefaultPrior is weak: a = κ = 0.01, and ζ = 1.
func DefaultPrior() Prior { return Prior{Covariances: 0.01, Means: 0.01, Weights: 1} }

func (m *Mixture) penalty(t terms, p Prior) *graph.Node {
	g := t.means.Graph()
	variances := m.spread.Node(g) // of S₀, along the axes
	if t.axes != nil {
		variances = graph.Reshape(graph.Sum(graph.Mul(t.axes, graph.MatMul(variances, t.axes)), -2), -1, m.d)
	}
	squares := graph.Add(graph.Scale(variances, p.Covariances/2), graph.Scale(graph.Square(t.turned(t.means)), p.Means/2))
	sum := graph.Sub(graph.Sum(graph.Mul(t.precisions, squares)), graph.Scale(graph.Sum(t.halfLogDets()), p.Covariances))
	if s := t.corners; s != nil { // the rest of the penalty ψ of Hosseini and Sra
		sum = graph.Add(sum, graph.Sum(graph.Add(graph.Scale(graph.Log(s), p.Covariances/2), graph.Scale(graph.Shift(graph.Reciprocal(s), -1), p.Means/2))))
	}
	return graph.Sub(sum, graph.Scale(graph.Sum(graph.LogSoftmax(m.logits.Node(g), 0)), p.Weights))
}
