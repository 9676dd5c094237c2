package format

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/settings"
)

// A variable is one array of a file that holds several.
type variable struct {
	array
	open func() (input, error)
}

func (v variable) isVector() bool {
	return slices.Max(append([]int{1}, v.shape...)) == dense.Size(v.shape)
}

// readVariables reads the features and the labels of a file of several arrays.
func readVariables(all map[string]variable, o Options, into Sink) error {
	name := cmp.Or(o.Variable, obviousVariable(all))
	features, ok := all[name]
	if !ok {
		return settings.Errorf("data.variable", "set it to the numeric array to read; the file has: %s", cmp.Or(Brief(slices.Sorted(maps.Keys(all))), "none"))
	}
	l, err := readLabels(all, name, o.Label)
	if err != nil {
		return fmt.Errorf("the labels: %w", err)
	}
	in, err := features.open()
	if err != nil {
		return err
	}
	return features.read(in, l, into)
}

// obviousVariable returns X, or the only matrix, or the only array; or else "".
func obviousVariable(all map[string]variable) string {
	for _, fits := range []func(name string) bool{
		func(name string) bool { return name == "X" || name == "x" },
		func(name string) bool { return !all[name].isVector() },
		func(string) bool { return true },
	} {
		candidates := slices.DeleteFunc(slices.Collect(maps.Keys(all)), func(name string) bool { return !fits(name) })
		if len(candidates) == 1 {
			return candidates[0]
		}
	}
	return ""
}

// readLabels reads the array of the given name, or else y if that has a value for each row of the features.
func readLabels(all map[string]variable, features, name string) (l labels, err error) {
	v, ok := all[name]
	l.named = ok
	if !ok {
		v, ok = all["y"]
		shape := all[features].shape
		ok = ok && features != "y" && v.isVector() && len(shape) > 0 && dense.Size(v.shape) == shape[0]
	}
	if !ok {
		return l, nil
	}
	in, err := v.open()
	if err != nil {
		return l, err
	}
	l.texts, err = v.texts(in)
	return l, err
}
