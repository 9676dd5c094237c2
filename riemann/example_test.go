package riemann_test

import (
	"cmp"
	"errors"
	"fmt"
	"log"
	"math"
	"slices"

	"gorgonia.org/tensor"

	"github.com/reef/reef/riemann"
)

// The least of 3x² + y² + 2z² on the sphere is its least coefficient.
func Example() {
	x := tensor.New(tensor.WithBacking([]float64{0.48, 0.6, 0.64}))
	objective := func(grads []*tensor.Dense) (value float64, _ error) {
		for i, a := range []float64{3, 1, 2} {
			v := x.Float64s()[i]
			value, grads[0].Float64s()[i] = value+a*v*v, 2*a*v
		}
		return value, nil
	}
	least, err := riemann.DefaultLBFGS().Minimize(objective, 100, riemann.Variable{Value: x, Manifold: riemann.Sphere{}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.6f\n", least)
	// Output: 1.000000
}

// circle is a manifold of one's own: the unit vectors of the plane, each a row of a float64 tensor.
type circle struct{ retraction riemann.Retraction }

func (circle) Name() string { return "circle" }

func (circle) PointAxes() int { return 1 }

func (circle) Moments() riemann.Moments { return riemann.Scalar }

func (c circle) WithRetraction(r riemann.Retraction) riemann.Manifold {
	c.retraction = cmp.Or(c.retraction, r)
	return c
}

func (circle) Check(x *tensor.Dense) error {
	for p := range slices.Chunk(x.Float64s(), 2) {
		if !(math.Abs(math.Hypot(p[0], p[1])-1) < 1e-10) {
			return errors.New("a row is not of length 1")
		}
	}
	return nil
}

func (circle) Project(x *tensor.Dense) error {
	for p := range slices.Chunk(x.Float64s(), 2) {
		p[1], p[0] = math.Sincos(math.Atan2(p[1], p[0]))
	}
	return nil
}

func (circle) ProjectTangent(x, v *tensor.Dense) {
	p, t := x.Float64s(), v.Float64s()
	for i := 0; i < len(p); i += 2 {
		speed := p[i]*t[i+1] - p[i+1]*t[i]
		t[i], t[i+1] = -speed*p[i+1], speed*p[i]
	}
}

// Retract turns by ‖v‖ with Exp, and otherwise to the direction of x + v.
func (c circle) Retract(x, v *tensor.Dense) error {
	p, t := x.Float64s(), v.Float64s()
	for i := 0; i < len(p); i += 2 {
		turn := p[i]*t[i+1] - p[i+1]*t[i]
		if c.retraction != riemann.Exp {
			turn = math.Atan(turn)
		}
		p[i+1], p[i] = math.Sincos(math.Atan2(p[i+1], p[i]) + turn)
	}
	return nil
}

func (c circle) Transport(_, to *tensor.Dense, vs ...*tensor.Dense) {
	for _, v := range vs {
		c.ProjectTangent(to, v)
	}
}

// Each row turns by the rate in Adam's first step, however steep its own gradient is.
func ExamplePower() {
	x := tensor.New(tensor.WithShape(2, 2), tensor.WithBacking([]float64{1, 0, 1, 0}))
	grad := tensor.New(tensor.WithShape(2, 2), tensor.WithBacking([]float64{0, -1, 0, -1000}))
	optimizer, err := riemann.NewOptimizer(riemann.DefaultAdam(), riemann.Variable{Value: x, Manifold: circle{riemann.Exp}})
	if err != nil {
		log.Fatal(err)
	}
	if err := optimizer.Step([]*tensor.Dense{grad}, math.Pi/6); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.3f\n", x.Float64s())
	// Output: [0.866 0.500 0.866 0.500]
}
