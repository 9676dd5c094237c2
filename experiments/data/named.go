package data

import (
	"bytes"
	"compress/gzip"
	_ "embed"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/settings"
	"github.com/reef/reef/internal/stream"
)

// A namedSet is a data set that needs no path.
type namedSet struct {
	label     Column // in its text files
	unitBytes bool   // its bytes stand for 0 to 1
}

var namedSets = map[string]namedSet{
	"digits":   {label: Index(-1)},
	"waveform": {label: Index(-1)},
	"mnist":    {unitBytes: true},
}

// Names lists the data sets that need no path.
func Names() []string { return slices.Sorted(maps.Keys(namedSets)) }

func names() string { return strings.Join(Names(), ", ") }

func (c Config) openNamed(seed int64) (source, error) {
	plain := DefaultConfig() // the keys about files do not apply
	plain.Name, plain.Label = c.Name, namedSets[c.Name].label
	switch c.Name {
	case "digits":
		return plain.openDigits()
	case "mnist":
		return plain.openMNIST()
	case "waveform":
		rows, err := fromTensor(Waveform(5000, stream.Named(seed, "waveform")), Config{}.features)
		return source{rows: rows, standard: 4000}, err
	}
	return source{}, settings.Errorf("data.name", "%q is unknown; choose one of %s, or give a file as data.path", c.Name, names())
}

// digits is the test part of "Optical Recognition of Handwritten Digits", by E. Alpaydin and
// C. Kaynak (1998), from the UCI repository: 1797 images of 8×8 values from 0 to 16, then the digit.
//
//go:embed digits.csv.gz
var digits []byte

func (c Config) openDigits() (source, error) {
	text, err := gzip.NewReader(bytes.NewReader(digits))
	if err != nil {
		return source{}, err
	}
	rows, err := c.readText(text, c.features)
	if err != nil {
		return source{}, err
	}
	return source{rows: rows, standard: 1200}, rows.setImage([]int{8, 8})
}

func (c Config) openMNIST() (s source, err error) {
	if s.rows, err = c.readMNIST("train", c.features); err != nil {
		return s, err
	}
	s.standard = s.rows.values.Shape()[0] * 5 / 6 // 50,000 of 60,000
	s.test, err = c.readMNIST("t10k", c.like(s.rows.Schema))
	return s, err
}

func (c Config) readMNIST(part string, pick picker) (*table, error) {
	images, err := c.readNamedFile(part+"-images-idx3-ubyte", pick)
	if err != nil {
		return nil, err
	}
	digits, err := c.readNamedFile(part+"-labels-idx1-ubyte", c.features)
	if err != nil {
		return nil, err
	}
	if len(digits.values.Raw) != dense.Rows(images.values) {
		return nil, settings.Errorf("data.name", "the %s files of mnist hold %d images and %d labels; copy them again", part, dense.Rows(images.values), len(digits.values.Raw))
	}
	for _, digit := range digits.values.Raw {
		images.labels = append(images.labels, strconv.Itoa(int(digit)))
	}
	return images, nil
}

// readNamedFile looks in $REEF_DATA/NAME for the file, gzipped or not.
func (c Config) readNamedFile(file string, pick picker) (*table, error) {
	root := os.Getenv("REEF_DATA")
	if root == "" {
		return nil, settings.Errorf("data.name", "REEF_DATA is not set; point it at a folder that holds %s.gz", filepath.Join(c.Name, file))
	}
	path := filepath.Join(root, c.Name, file)
	for _, candidate := range []string{path + ".gz", path} {
		if _, err := os.Stat(candidate); err == nil {
			return c.read(candidate, pick)
		}
	}
	return nil, settings.Errorf("data.name", "%s.gz does not exist; put the file there, or change REEF_DATA", path)
}
