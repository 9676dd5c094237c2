package format

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/memory"
)

// The classes of MATLAB arrays, and the flags beside them.
const (
	matCell, matChar, matSparse = 1, 4, 5
	matDouble, matUint64        = 6, 15 // the first and the last class of numbers
	matOpaque                   = 17    // such as a table; it has no lengths
	matLogical, matComplex      = 0x200, 0x800
)

// matNumbers gives the kind and the size of each numeric type of element.
var matNumbers = map[uint32]numberType{1: {'i', 1}, 2: {'u', 1}, 3: {'i', 2}, 4: {'u', 2}, 5: {'i', 4}, 6: {'u', 4}, 7: {'f', 4}, 9: {'f', 8}, 12: {'i', 8}, 13: {'u', 8}}

// A matArray is an array of a MATLAB file, of any class.
type matArray struct {
	name     string
	flags    uint32
	shape    []int
	contents matElements
}

func parseMATArray(body matElements) (m matArray, err error) {
	_, flags := body.next()
	if len(flags) < 4 {
		return m, errMAT
	}
	m.flags = body.order.Uint32(flags)
	if m.class() != matOpaque {
		_, lengths := body.next()
		if len(lengths) < 8 || len(lengths) > 4*maxRank || len(lengths)%4 != 0 {
			return m, errMAT
		}
		for length := range slices.Chunk(lengths, 4) {
			m.shape = append(m.shape, int(body.order.Uint32(length)))
		}
	}
	_, name := body.next()
	m.name, m.contents = string(name), body
	return m, nil
}

func (m matArray) class() uint32 { return m.flags & 0xff }

func (m matArray) variable() variable {
	v := variable{array: array{shape: m.shape}}
	switch {
	case m.flags&matComplex != 0:
		v.problem = errors.New("it is complex; save its real part, or both parts side by side")
	case slices.Contains(m.shape, 0):
		v.problem = errors.New("it is empty; save one row or more")
	case m.class() == matSparse && len(m.shape) == 2:
		v.sparse = m.sparse
	case m.class() >= matDouble && m.class() <= matUint64:
		return m.contents.nextNumbers(m.shape)
	case m.class() == matChar:
		v.shape, v.texts, v.problem = m.shape[:1], m.lines, errors.New("it holds text; save numbers")
	default:
		v.problem = errors.New("it is a cell array, a struct or an object; save a plain matrix, such as table2array or cell2mat gives")
		if m.class() == matCell && m.startsWithText() {
			v.texts = m.cellTexts
		}
	}
	return v
}

// nextNumbers takes an element as an array of the given shape, or for nil as a vector.
func (e *matElements) nextNumbers(shape []int) variable {
	kind, body := e.next()
	number, ok := matNumbers[kind]
	if !ok {
		return variable{array: array{shape: shape}, problem: errMAT}
	}
	v := variable{array: array{numberType: number, shape: shape, bigEndian: e.order == binary.BigEndian}}
	if shape == nil {
		v.shape = []int{len(body) / number.size}
	} else if v.check() != nil || v.size()*number.size != len(body) {
		v.problem = fmt.Errorf("it claims the shape %v and holds %d bytes: %w", shape, len(body), errMAT)
	}
	v.array = v.columnsFirst()
	v.open = func() (input, error) { return newInput(bytes.NewReader(body)), nil }
	return v
}

// sparse reads the row of each entry, the first entry of each column, and the values.
func (m matArray) sparse() (*sparse, error) {
	var parts [3][]float64
	for i := range parts {
		v := m.contents.nextNumbers(nil)
		if i == 2 && m.flags&matLogical != 0 { // MATLAB writes bytes here, and calls them doubles
			parts[i] = slices.Repeat([]float64{1}, len(parts[0]))
			if v.numberType != (numberType{'u', 1}) {
				break
			}
		}
		var err error
		if parts[i], err = v.numbers(); err != nil {
			return nil, err
		}
	}
	s := &sparse{rows: m.shape[1], width: m.shape[0]}
	defer s.transpose()
	return s, s.addCompressed(parts[1], parts[0], parts[2])
}

// lines returns the rows of a matrix of characters, without their padding.
func (m matArray) lines() ([]string, error) {
	const uint16Units, utf16Units = 4, 17
	kind, body := m.contents.next()
	if err := memory.Check(16*float64(len(body)), "the labels", smallerFile); err != nil {
		return nil, err
	}
	characters := bytes.Runes(body)
	if kind == uint16Units || kind == utf16Units {
		units := make([]uint16, len(body)/2)
		_, _ = binary.Decode(body, m.contents.order, units) // it is long enough
		characters = utf16.Decode(units)
	}
	rows := m.shape[0]
	if len(characters) == 0 {
		return make([]string, max(1, rows)), nil
	}
	if rows == 0 || len(characters)%rows != 0 {
		return nil, errMAT
	}
	lines := make([]string, rows)
	for i := range lines {
		var line []rune
		for at := i; at < len(characters); at += rows {
			line = append(line, characters[at])
		}
		lines[i] = strings.TrimRight(string(line), " \x00")
	}
	return lines, nil
}

// nextCell takes the next array of a cell array.
func (e *matElements) nextCell() (matArray, error) {
	_, body := e.next()
	return parseMATArray(matElements{body, e.order})
}

func (m matArray) startsWithText() bool {
	cell, err := m.contents.nextCell()
	return err == nil && cell.class() == matChar
}

// cellTexts reads a cell array that holds a line of text in each cell.
func (m matArray) cellTexts() (texts []string, _ error) {
	for i := range dense.Size(m.shape) {
		cell, err := m.contents.nextCell()
		if err != nil || cell.class() != matChar || cell.shape[0] > 1 {
			return nil, fmt.Errorf("cell %d (from 0) holds no line of text; save all labels as text, or as a vector of numbers", i)
		}
		lines, err := cell.lines()
		if err != nil {
			return nil, err
		}
		texts = append(texts, lines[0])
	}
	return texts, nil
}
