package losses

import (
	"fmt"
	"slices"

	"github.com/reef/reef/graph"
	"github.com/reef/reef/internal/op"
	"github.com/reef/reef/selection/kernel"
)

// MMD is √max(MMD2, 1e-12), the loss of Li, Swersky and Zemel (2015). The root keeps
// the gradient large as the discrepancy shrinks; the floor keeps it finite.
func MMD(k kernel.Gaussian, data, samples *graph.Node) *graph.Node {
	squared := MMD2(k, data, samples)
	return graph.Sqrt(graph.Maximum(squared, graph.Scalar(squared, 1e-12)))
}

// MMD2 is the biased squared maximum mean discrepancy between the rows of data
// (C×D) and samples (M×D): the mean of k within each, less twice the mean across.
//
// It is one fused operation that finds the gradient for samples in the same pass,
// and stores no C×M matrix. It has no second derivative; ComposedMMD2 has.
func MMD2(k kernel.Gaussian, data, samples *graph.Node) *graph.Node {
	if failed := checkMMD(k, data, samples); failed != nil {
		return failed
	}
	pass := mmdPass{slices.Clone(k.Bandwidths)}
	return op.Apply(mmdValue{pass}, data, samples, op.Apply(pass, data, samples))
}

// ComposedMMD2 is MMD2 written from primitives.
func ComposedMMD2(k kernel.Gaussian, data, samples *graph.Node) *graph.Node {
	if failed := checkMMD(k, data, samples); failed != nil {
		return failed
	}
	centre := graph.StopGradient(graph.Mean(data, 0)) // distances are inaccurate far from the origin
	x, y := graph.Sub(data, centre), graph.Sub(samples, centre)
	return graph.Sub(graph.Add(meanKernel(k, x, x), meanKernel(k, y, y)), graph.Scale(meanKernel(k, x, y), 2))
}

func meanKernel(k kernel.Gaussian, a, b *graph.Node) *graph.Node {
	norms := graph.Add(graph.Sum(graph.Square(a), 1), graph.Reshape(graph.Sum(graph.Square(b), 1), 1, -1))
	distances := graph.ReLU(graph.Sub(norms, graph.Scale(graph.MatMul(a, graph.Transpose(b)), 2)))
	sum := graph.Scalar(a, 0)
	for _, variance := range k.Bandwidths {
		sum = graph.Add(sum, graph.Exp(graph.Scale(distances, -0.5/variance)))
	}
	return graph.Mean(sum)
}

// checkMMD returns a failed node if the arguments do not fit, and otherwise nil.
func checkMMD(k kernel.Gaussian, x, y *graph.Node) *graph.Node {
	if failed := op.FirstFailed(x, y); failed != nil {
		return failed
	}
	if a, b := x.Shape(), y.Shape(); len(a) != 2 || len(b) != 2 || a[1] != b[1] {
		return op.Fail(x, fmt.Errorf("the shapes are %v and %v; want (C, D) and (M, D), one point to a row", a, b))
	}
	if err := k.Check(); err != nil {
		return op.Fail(x, err)
	}
	return nil
}
