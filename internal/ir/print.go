package ir

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// String lists the instructions, one to a line, and then the outputs.
func (p *Program) String() string {
	var text strings.Builder
	for _, in := range p.Instructions {
		fmt.Fprintln(&text, in)
	}
	return text.String() + p.Return() + "\n"
}

// Return is the line that lists the outputs.
func (p *Program) Return() string { return "return " + list(p.Outputs, ", ") }

// String formats the instruction, as in "%3 f32(2×1) = Sum %2 axes 1".
func (in *Instruction) String() string {
	words := []string{fmt.Sprintf("%%%d f%d(%s) = %s", in.ID, 8*in.Type, list(in.Shape, "×"), in.Label())}
	if in.Code.Leaf() && in.Name != "" {
		words = append(words, strconv.Quote(in.Name))
	}
	attribute := func(name, value string) {
		if value != "" {
			words = append(words, name+value)
		}
	}
	attribute("", list(in.Operands, ", "))
	attribute("with ", list(in.Numbers, ", "))
	attribute("axes ", list(in.Axes, ", "))
	attribute("at ", list(in.Layouts, ", "))
	if in.Reverse {
		words = append(words, "reversed")
	}
	return strings.Join(words, " ")
}

// String gives the ID of the instruction that o reads, and the layout unless o reads the whole result as it is.
func (o Operand) String() string {
	if o.Entire() && slices.Equal(o.Shape, o.Of.Shape) {
		return fmt.Sprint("%", o.Of.ID)
	}
	return fmt.Sprint("%", o.Of.ID, o.Layout.String())
}

// String formats the layout as shape, strides and offset, as in "[2×3 by 6,1 from 3]". It leaves out the strides of a
// contiguous layout, and an offset of 0.
func (l Layout) String() string {
	text := "[" + list(l.Shape, "×")
	if !l.IsContiguous() {
		text += " by " + list(l.Strides, ",")
	}
	if l.Offset > 0 {
		text += fmt.Sprint(" from ", l.Offset)
	}
	return text + "]"
}

func list[T int | float64 | Operand | Layout](items []T, separator string) string {
	words := make([]string, len(items))
	for i, item := range items {
		words[i] = fmt.Sprint(item)
	}
	return strings.Join(words, separator)
}
