// Package ir is reef's intermediate representation: a program as plain data.
//
// A program is a list of instructions, each of which computes one tensor. An instruction reads each operand through a
// layout, a strided view of an earlier result. A leaf is an instruction without operands, such as an input.
//
// A program holds no closures and no memory. It refers to tensors and to the kernels of opaque operations by their
// indices in tables outside it, so it can be printed, compared and handed to any back end.
package ir

import (
	"slices"

	"github.com/reef/reef/internal/site"
	"github.com/reef/reef/internal/vec"
)

// A Code names an operation. The comment on each code says which fields of Operation it uses, and calls its operands x,
// y and z.
type Code uint8

// Leaves have no operands.
const (
	Input     Code = iota // tensor Index, which each run fills
	Parameter             // tensor Index, which may change between runs
	Constant              // tensor Index, which never changes
	Scalar                // Numbers[0]

	// Views rearrange the items of x. The passes fold them into the layouts of their readers' operands.

	Reshape
	Broadcast
	Transpose // axis i of the result is Axes[i] of x
	Pick      // the items that Layouts[0] names

	// Elementwise operations have operands in the shape of their result.

	Copy
	Cast
	Map       // Func(x) or Func(x, y)
	Affine    // Numbers[0]·x + Numbers[1]
	ExpAffine // exp(Numbers[0]·x + Numbers[1])
	MulAdd    // x·y + z
	Select    // y where x > 0, and z elsewhere

	Place  // zeros, with operand i added to the items that Layouts[i] names
	Sum    // along Axes, which keep length 1
	Max    // likewise
	MatMul // over the last two axes. The batch axes are equal in x, y and the result; a result without them is the sum over the batch.
	Pack   // the matrix x, reordered as the CPU's product reads its right operand

	Gather  // the slices of x along Axes[0] that y names
	Scatter // the adjoint of Gather: x added to zeros
	Take    // for each item of y, the item of x that it names along Axes[0]
	Put     // the adjoint of Take
	CumSum  // along Axes[0]; from the end if Reverse
	ArgSort // along Axes[0]; descending if Reverse

	// Factorisations work on the matrices in the last two axes.

	LogDet     // log |det x|
	Cholesky   // the lower triangular L with L·Lᵀ = (x + xᵀ)/2
	Solve      // x⁻¹·y
	SolveLower // the same, reading only the lower triangle of x
	SolveUpper
	Eigen // of (x + xᵀ)/2: the eigenvectors as columns, then a row of the ascending eigenvalues
	QR    // Q, with the square R below it

	// Composite applies the function Name to all operands but the last. The last operand is its decomposition: the same
	// value, built from primitives. A back end uses either the decomposition or a kernel of its own. The CPU uses
	// kernel Index, unless that is NoKernel.
	Composite
	// Opaque is kernel Index, which only the CPU can run.
	Opaque
)

// NoKernel is the Index of a Composite that the CPU decomposes.
const NoKernel = -1

var codeNames = [...]string{
	"Input", "Parameter", "Constant", "Scalar", "Reshape", "Broadcast", "Transpose", "Pick",
	"Copy", "Cast", "Map", "Affine", "ExpAffine", "MulAdd", "Select", "Place", "Sum", "Max", "MatMul", "Pack",
	"Gather", "Scatter", "Take", "Put", "CumSum", "ArgSort",
	"LogDet", "Cholesky", "Solve", "SolveLower", "SolveUpper", "Eigen", "QR", "Composite", "Opaque",
}

func (c Code) String() string { return codeNames[c] }

// Leaf reports whether c takes no operands, and computes nothing.
func (c Code) Leaf() bool { return c <= Scalar }

// View reports whether c only rearranges its operand.
func (c Code) View() bool { return Reshape <= c && c <= Pick }

// Elementwise reports whether each item of the result depends on the same item of each operand, and no other.
func (c Code) Elementwise() bool { return Copy <= c && c <= Select }

// A Type is the element type of a tensor. Its value is the size of an item in bytes.
type Type int

// The types.
const (
	Float32 Type = 4
	Float64 Type = 8
)

// An Operation is a code and its attributes.
type Operation struct {
	Code    Code
	Func    vec.Func
	Reverse bool
	Batched bool // kernel Index can compute a part of the first axis from the same part of x and all of y
	Index   int
	Name    string // a leaf's name, or the name that users know an operation by if that is not its code's
	Numbers []float64
	Axes    []int
	Layouts []Layout
}

// Label is the name by which a user knows the operation.
func (o Operation) Label() string {
	switch {
	case o.Code == Map:
		return o.Func.String()
	case o.Name != "" && !o.Code.Leaf():
		return o.Name
	}
	return o.Code.String()
}

// An Instruction computes one tensor, whose items lie in row order.
type Instruction struct {
	Operation
	Operands []Operand
	Shape    []int
	Type     Type
	Site     site.Site
	// Inner marks a part of a composite's decomposition.
	Inner bool
	// ID is the instruction's place in its program.
	ID int
}

// Size is the number of items in the result.
func (in *Instruction) Size() int { return Size(in.Shape) }

// Bytes is the size of the result in memory.
func (in *Instruction) Bytes() int { return in.Size() * int(in.Type) }

// Whole is the operand that reads all of the result, in order.
func (in *Instruction) Whole() Operand { return Operand{in, Contiguous(in.Shape)} }

// With returns a copy of the instruction that has other operands.
func (in *Instruction) With(operands ...Operand) *Instruction {
	other := *in
	other.Operands = operands
	return &other
}

// An Operand reads the result of an instruction through a layout.
type Operand struct {
	Of *Instruction
	Layout
}

// Entire reports whether o reads each item once, in order.
func (o Operand) Entire() bool { return o.Size() == o.Of.Size() && o.IsContiguous() }

// Equal reports whether o and other read the same items in the same order.
func (o Operand) Equal(other Operand) bool { return o.Of == other.Of && o.Layout.Equal(other.Layout) }

// A Program is a list of instructions, in which each comes after its operands.
type Program struct {
	Instructions []*Instruction
	Outputs      []Operand
}

// Add appends an instruction, and returns the operand that reads its whole result.
func (p *Program) Add(in *Instruction) Operand {
	in.ID = len(p.Instructions)
	p.Instructions = append(p.Instructions, in)
	return in.Whole()
}

// Uses counts, by ID, the operands and outputs that read each instruction.
func (p *Program) Uses() []int {
	uses := make([]int, len(p.Instructions))
	for _, o := range p.Outputs {
		uses[o.Of.ID]++
	}
	for _, in := range slices.Backward(p.Instructions) {
		if uses[in.ID] == 0 { // nothing needs it, so what it reads does not count
			continue
		}
		for _, o := range in.Operands {
			uses[o.Of.ID]++
		}
	}
	return uses
}
