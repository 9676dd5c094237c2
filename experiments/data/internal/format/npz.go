package format

import (
	"archive/zip"
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// readNPZ reads an archive of numpy.savez, or one of scipy.sparse.save_npz.
func readNPZ(in input, o Options, into Sink) error {
	archive, err := openZip(in)
	if err != nil {
		return err
	}
	all := variables{}
	for _, member := range archive.File {
		if !member.FileInfo().IsDir() && !hidden(member.Name) {
			all[strings.TrimSuffix(member.Name, ".npy")] = npzVariable(member)
		}
	}
	if all["format"].texts != nil && all["shape"].size() == 2 && all["data"].shape != nil {
		s, err := scipySparse(all)
		if err != nil {
			return err
		}
		return s.read(Layout{}, nil, into)
	}
	name, err := all.features(o)
	if err != nil {
		return err
	}
	return all.read(name, o, into)
}

func npzVariable(member *zip.File) variable {
	open := func() (a array, in input, err error) {
		r, err := member.Open()
		if err != nil {
			return a, in, err
		}
		in = newInput(r)
		a, err = readNPYLayout(in)
		return a, in, err
	}
	a, _, problem := open()
	v := variable{array: a, problem: problem}
	v.open = func() (input, error) {
		_, in, err := open()
		return in, err
	}
	if a.kind == 'U' || a.kind == 'S' {
		v.texts = func() ([]string, error) {
			_, in, _ := open() // the problem is that it holds text
			return readNPYTexts(in, a)
		}
	}
	return v
}

// scipySparse puts together the arrays of a matrix in CSR, CSC or COO form.
func scipySparse(all variables) (*sparse, error) {
	form, err := all["format"].texts()
	numbers := func(name string) []float64 {
		v, ok := all[name]
		if !ok {
			return nil
		}
		values, failure := v.numbers()
		err = cmp.Or(err, failure)
		return values
	}
	shape, values := numbers("shape"), numbers("data")
	starts, indices := numbers("indptr"), numbers("indices")
	places := slices.Concat(numbers("row"), numbers("col"), numbers("coords")) // all rows, then all columns
	if err != nil {
		return nil, err
	}
	s := &sparse{rows: int(shape[0]), width: int(shape[1])}
	switch strings.Join(form, "") {
	case "csr":
		return s, s.addCompressed(starts, indices, values)
	case "csc":
		s.transpose()
		defer s.transpose()
		return s, s.addCompressed(starts, indices, values)
	case "coo":
		if len(places) != 2*len(values) {
			return nil, errSparse
		}
		for k, value := range values {
			if err := s.add(entry{int(places[k]), int(places[len(values)+k]), value}); err != nil {
				return nil, err
			}
		}
		return s, nil
	}
	return nil, fmt.Errorf("the sparse matrix has the form %.20q; save x.tocsr()", strings.Join(form, ""))
}
