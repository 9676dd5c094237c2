package graph

import "github.com/reef/reef/internal/op"

// MatMul returns the product of an m×k and a k×n matrix.
func MatMul(a, b *Node) *Node { return op.MatMul(a, b) }

// LogDet returns log |det x| of a square matrix, as a scalar: −Inf if it is singular.
func LogDet(x *Node) *Node { return op.LogDet(x) }

// Inverse returns x⁻¹. Running it on a singular matrix is an error.
func Inverse(x *Node) *Node { return op.Inverse(x) }
