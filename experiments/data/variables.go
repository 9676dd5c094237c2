package data

import (
	"cmp"
	"io"
	"maps"
	"slices"

	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/settings"
)

// A variable is one array of a file that holds several.
type variable struct {
	array
	open func() (io.Reader, error)
}

func (v variable) isVector() bool {
	return slices.Max(append([]int{1}, v.shape...)) == dense.Size(v.shape)
}

// readVariables reads the features from data.variable or else from the obvious
// array, and the labels from the array that data.label names, or else from y.
func (c Config) readVariables(all map[string]variable, into *collector) error {
	names := slices.Sorted(maps.Keys(all))
	name := c.Variable
	for _, candidates := range [][]string{
		slices.DeleteFunc(slices.Clone(names), func(n string) bool { return n != "X" && n != "x" }),
		slices.DeleteFunc(slices.Clone(names), func(n string) bool { return all[n].isVector() }),
		names,
	} {
		if name == "" && len(candidates) == 1 {
			name = candidates[0]
		}
	}
	features, ok := all[name]
	if !ok {
		return settings.Errorf("data.variable", "set it to the numeric array to read; the file has: %s", cmp.Or(brief(names), "none"))
	}

	labelled, named := all[c.Label.name]
	if named {
		if c.Label = (Column{}); into.like == nil {
			into.pick = c.features
		}
	} else if y, ok := all["y"]; ok && name != "y" && y.isVector() && len(features.shape) > 0 && dense.Size(y.shape) == features.shape[0] {
		labelled = y
	}
	var labels []string
	if labelled.open != nil {
		r, err := labelled.open()
		if err == nil {
			labels, err = labelled.texts(r)
		}
		if err != nil {
			return err
		}
	}
	r, err := features.open()
	if err != nil {
		return err
	}
	return features.read(r, labels, into)
}
