package riemann

import "reflect"

// A Power is a Manifold whose tensors may hold many points, as the rows of a table do. An Optimizer steps each point
// as it would a variable of its own. So the manifold's methods get single points, as well as whole tensors.
type Power interface {
	// PointAxes is how many of the last axes make one point: 0 for a number, 1 for a vector, 2 for a matrix.
	PointAxes() int
}

// A MomentsChooser is a Manifold that overrides Optimizer.Moments for its own points.
type MomentsChooser interface {
	// Moments is Scalar for one second moment a point, or Tangent for one an item. "" makes no choice.
	Moments() Moments
}

// A RetractionChooser is a Manifold with several retractions.
type RetractionChooser interface {
	// WithRetraction returns a copy that retracts by r, unless its retraction is already set.
	// It takes a name that it does not know for its default.
	WithRetraction(r Retraction) Manifold
}

// A TransportChooser is a Manifold whose usual Transport is cheap but distorts vectors, which harms the memory of LBFGS.
type TransportChooser interface {
	// WithIsometricTransport returns a copy whose Transport keeps lengths and angles.
	WithIsometricTransport() Manifold
}

// WithRetraction gives m the retraction r if it is a RetractionChooser, and otherwise returns it as it is.
// A type that embeds a manifold needs a WithRetraction of its own, which returns that type.
func WithRetraction(m Manifold, r Retraction) Manifold {
	if chooser, ok := m.(RetractionChooser); ok {
		return ifSameType(m, chooser.WithRetraction(r))
	}
	return m
}

func withIsometricTransport(m Manifold) Manifold {
	if chooser, ok := m.(TransportChooser); ok {
		return ifSameType(m, chooser.WithIsometricTransport())
	}
	return m
}

// ifSameType returns changed if it has the type of m, and otherwise m. A method that m
// inherits from an embedded manifold returns that manifold, without the methods that m overrides.
func ifSameType(m, changed Manifold) Manifold {
	if reflect.TypeOf(changed) != reflect.TypeOf(m) {
		return m
	}
	return changed
}
