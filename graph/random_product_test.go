package graph_test

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/reef/reef/graph"
)

// work is about the most multiplications that one operation should take.
func (d *draft) work() int { return 32 * d.items }

func matrixProduct(a, b array) array {
	inner, cols := b.shape[0], b.shape[1]
	return tabulate([]int{a.shape[0], cols}, func(i []int) (sum number) {
		for k := range inner {
			sum = plus(sum, times(a.items[i[0]*inner+k], b.items[k*cols+i[1]]))
		}
		return sum
	})
}

func (a array) transposed() array {
	return tabulate([]int{a.shape[1], a.shape[0]}, func(i []int) number { return a.at(i[1], i[0]) })
}

func (a array) batch() []int { return a.shape[:a.rank()-2] }

// batched puts together what f gives for each index of a batch.
func batched(batch []int, f func(i []int) array) (all array) {
	for i := range positions(batch...) {
		one := f(i)
		all.shape = slices.Concat(batch, one.shape)
		all.items = append(all.items, one.items...)
	}
	return all
}

func (d *draft) matMul(a, b *value) *value {
	result := batched(jointShape(a.batch(), b.batch()), func(i []int) array { return matrixProduct(a.matrix(i), b.matrix(i)) })
	return d.apply("MatMul", result, func(in []node) node { return graph.MatMul(in[0], in[1]) }, a, b)
}

// matrices returns a value whose batch is the given one, or stretches to it. It is often a transposed view.
func (d *draft) matrices(batch []int, rows, cols int) *value {
	batch = oneOf(d, nil, batch, batch, d.squeezed(batch))
	if d.oneIn(4) {
		return d.transpose(d.shaped(slices.Concat(batch, []int{cols, rows})...))
	}
	return d.shaped(slices.Concat(batch, []int{rows, cols})...)
}

// freeLength is for a new axis of a product with x, and keeps the work, the result and the other operand in bounds.
func (d *draft) freeLength(x *value) int {
	shorter := slices.Min(x.shape[x.rank()-2:])
	return d.length(min(d.work(), 2*d.items*shorter) / len(x.items))
}

func growMatMul(d *draft) *value {
	x := d.operand(2)
	batch, rows, cols := x.batch(), x.shape[x.rank()-2], x.shape[x.rank()-1]
	n := d.freeLength(x)
	switch {
	case volume(batch) == 1 && d.oneIn(3): // x is the one that is stretched
		batch = d.shapeOf(cmp.Or(len(batch), 1), 4)
	case d.oneIn(4):
		x = d.matrices(batch, rows, cols)
	}
	if d.oneIn(3) {
		return d.matMul(d.matrices(batch, n, rows), x)
	}
	return d.matMul(x, d.matrices(batch, cols, n))
}

// growEinsum writes "..." for the letters Y and Z, which come together or not at all.
func growEinsum(d *draft) *value {
	const alphabet = "abcdYZ"
	lengths := append(d.shapeOf(4, d.items/2), d.length(2), d.length(3))
	draw := func(from []string, count int) (word string) {
		for _, k := range d.Perm(len(from))[:min(count, len(from))] {
			word += from[k]
		}
		return word
	}
	// spell picks, for each letter of a word, its item in a list that follows the alphabet.
	spell := func(word string, list, room []int) []int {
		for _, letter := range word {
			room = append(room, list[strings.IndexRune(alphabet, letter)])
		}
		return room
	}
	symbols := []string{"a", "b", "c", "d", "YZ"}
	var words []string
	var operands []*value
	for range d.between(1, 3) {
		word := draw(symbols, d.IntN(4))
		if word != "" && word[0] >= 'a' && volume(spell(word+word[:1], lengths, nil)) <= d.items && d.oneIn(3) {
			word += word[:1]
		}
		words, operands = append(words, word), append(operands, d.shaped(spell(word, lengths, nil)...))
	}
	left := strings.Join(words, ",")
	right := draw(slices.DeleteFunc(symbols, func(s string) bool { return !strings.Contains(left, s) }), d.IntN(4))
	for k, letter := range alphabet {
		if !strings.ContainsRune(left, letter) {
			lengths[k] = 1
		}
	}
	result, room := zeroArray(spell(right, lengths, nil)...), make([]int, 0, 8)
	for i := range positions(lengths...) {
		product := fixed(1)
		for k, word := range words {
			product = times(product, operands[k].at(spell(word, i, room)...))
		}
		result.add(product, spell(right, i, room)...)
	}
	equation := strings.ReplaceAll(left+"->"+right, "YZ", "...")
	return d.apply("Einsum "+equation, result, func(in []node) node { return graph.Einsum(equation, in...) }, operands...)
}

// attend gives each query the mean of the values that it sees, weighted by the softmax of their scores.
func attend(q, k, v array, scale float64, sees func(query, key int) bool) array {
	scores := matrixProduct(q, k.transposed())
	weights := zeroArray(scores.shape...)
	for query := range q.shape[0] {
		seen := slices.DeleteFunc(firstAxes(k.shape[0]), func(key int) bool { return !sees(query, key) })
		var line []number
		for _, key := range seen {
			line = append(line, times(scores.at(query, key), fixed(scale)))
		}
		for i, weight := range softmax(line) {
			weights.add(weight, query, seen[i])
		}
	}
	return matrixProduct(weights, v)
}

func growAttention(d *draft) *value {
	lengths := d.shapeOf(2, d.items)
	queries, keys := lengths[0], oneOf(d, lengths[1], lengths[1], min(lengths[0], 2*lengths[1]))
	if d.items > 200 && d.oneIn(8) { // more queries than the kernel gives to one task
		queries, keys = d.between(385, 500), d.length(d.items/50)
	}
	widest := min(40, 4*d.items/max(queries, keys), d.work()/(queries*keys)/2)
	depth, width := d.length(widest), d.length(widest)
	batch := d.shapeOf(d.IntN(3), 4)
	in := []*value{d.matrices(batch, queries, depth), d.matrices(batch, keys, depth), d.matrices(batch, keys, width)}
	batch = jointShape(in[0].batch(), in[1].batch(), in[2].batch())
	o := graph.AttentionOptions{Causal: d.oneIn(2), Scale: oneOf(d, 0, 0, 0.25, -0.125)}
	mask := array{[]int{1, 1}, []number{fixed(1)}}
	if d.oneIn(2) {
		in = append(in, d.indices(2, d.squeezed(slices.Concat(oneOf(d, nil, batch), []int{queries, keys}))))
		mask = in[3].array
	}
	result := batched(batch, func(i []int) array {
		visible := mask.matrix(i)
		return attend(in[0].matrix(i), in[1].matrix(i), in[2].matrix(i), cmp.Or(o.Scale, 1/math.Sqrt(float64(depth))), func(query, key int) bool {
			return visible.at(query, key).Real > 0 && (!o.Causal || keys-key >= queries-query)
		})
	})
	return d.apply(fmt.Sprintf("Attention %+v", o), result, func(in []node) node {
		o := o
		if len(in) > 3 {
			o.Mask = in[3]
		}
		return graph.Attention(in[0], in[1], in[2], o)
	}, in...)
}

var productGrowths = []growth{growMatMul, growMatMul, growMatMul, growEinsum, growAttention, growAttention}
