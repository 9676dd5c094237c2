package format

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/memory"
)

// libsvmStart matches a first row of a label and two or more index:value pairs.
var libsvmStart = regexp.MustCompile(`\A(\x{feff})?(\s*#.*\n)*\s*[-+.\de]+([ \t]+qid:\d+)?([ \t]+\d+:[-+.\deE]+){2}`)

func looksLikeLIBSVM(r *bufio.Reader, o Options) bool {
	start, _ := o.peek(r, 4096)
	return libsvmStart.Match(start)
}

// readLIBSVM reads lines of "label index:value …". Indices count from 1, unless one is 0.
// The largest of all shards gives the width, so all lines are read before the first row is known.
func readLIBSVM(in input, o Options, into Sink) error {
	s, labels, err := parseLIBSVM(in)
	if err != nil {
		return err
	}
	own := s.indices()
	want := o.Like.indices()
	if o.Like.Width == 0 {
		want = own
		for _, path := range o.LaterShards {
			var p probe
			_ = ReadPath(path, Options{Format: "libsvm"}, &p) // its own turn reports any error
			later := p.like.indices()
			want = indices{min(want.first, later.first), max(want.last, later.last)}
		}
	}
	if own.first < want.first {
		return errors.New("it has the index 0, but the training data counts from 1; save both alike")
	}
	if own.last > want.last {
		o.warnf("its indices go up to %d, but those of the training data to %d; the entries beyond are left out", own.last, want.last)
		s.entries = slices.DeleteFunc(s.entries, func(e entry) bool { return e.column > want.last })
	}
	for k := range s.entries {
		s.entries[k].column -= want.first
	}
	s.width = want.last - want.first + 1
	return s.read(Layout{Indexed: true, ZeroBased: want.first == 0}, labels, into)
}

// indices are those of the first and the last column.
type indices struct{ first, last int }

func (l Like) indices() indices {
	if l.ZeroBased {
		return indices{0, l.Width - 1}
	}
	return indices{1, l.Width}
}

func (s *sparse) indices() indices {
	used := indices{1, 0}
	for _, e := range s.entries {
		used = indices{min(used.first, e.column), max(used.last, e.column)}
	}
	return used
}

// parseLIBSVM returns the entries under the file's own indices.
func parseLIBSVM(in input) (s *sparse, labels []string, _ error) {
	text, err := newText(in, Options{})
	if err != nil {
		return nil, nil, err
	}
	s = new(sparse)
	for n := 1; ; n++ {
		line, err := readLine(text)
		switch {
		case errors.Is(err, io.EOF) && s.rows == 0:
			return nil, nil, ErrNoRows
		case errors.Is(err, io.EOF):
			return s, labels, nil
		case err != nil:
			return nil, nil, err
		}
		line, _, _ = strings.Cut(line, "#")
		words := strings.Fields(line)
		if len(words) == 0 {
			continue
		}
		if err := s.addLIBSVMRow(words); err != nil {
			return nil, nil, fmt.Errorf("line %d: %w", n, err)
		}
		if labels, err = memory.Grow(labels, 1, "the labels", smallerFile); err != nil {
			return nil, nil, err
		}
		labels = append(labels, strings.Clone(words[0]))
	}
}

func (s *sparse) addLIBSVMRow(words []string) error {
	if strings.Contains(words[0], ":") {
		return fmt.Errorf("it starts with %.40q; want a label first", words[0])
	}
	last := -1
	for _, pair := range words[1:] {
		before, after, _ := strings.Cut(pair, ":")
		if before == "qid" {
			continue
		}
		index, badIndex := strconv.Atoi(before)
		value, badValue := strconv.ParseFloat(after, 64)
		switch {
		case badIndex != nil || badValue != nil || index < 0 || index > MaxWidth || !dense.Finite(value):
			return fmt.Errorf("%.40q is no index:value pair of a finite number, with an index up to %d", pair, MaxWidth)
		case index <= last:
			return fmt.Errorf("the index %d follows %d; want them rising", index, last)
		}
		if err := s.add(entry{s.rows, index, value}); err != nil {
			return err
		}
		last = index
	}
	s.rows++
	return nil
}

// A probe is a Sink that stops a reader as soon as it knows the width.
type probe struct{ like Like }

func (*probe) Features(int) []int { return nil }
func (*probe) Skip(int) int       { return 0 }
func (*probe) Add(Row) error      { return nil }

func (p *probe) Begin(l Layout) error {
	p.like = Like{Width: l.Width(), ZeroBased: l.ZeroBased}
	return io.EOF
}
