package experiments

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/reef/reef/internal/settings"
)

// maxTrials bounds a sweep.
const maxTrials = 10_000

// A Sweep is a list of runs: every variant, with every point of a grid.
type Sweep struct {
	Name   string      `json:"name"`
	Rank   string      `json:"rank"` // the metric that orders the table, after "-" if higher is better; may be empty
	Trials []Trial     `json:"trials"`
	Slurm  SlurmConfig `json:"slurm"`
}

// A Trial is one run of a sweep.
type Trial struct {
	Name     string    `json:"name"`     // of its folder; it depends only on the settings
	Settings []Setting `json:"settings"` // what sets it apart
	Config   string    `json:"config"`   // as TOML
}

// A Setting is the value of a swept key, as text. A variant's name has the key "variant".
type Setting struct {
	Key   string `json:"key"`
	Value string `json:"value"`
}

// A choice is one value of an axis, or one variant.
type choice struct {
	Setting
	entries []settings.Entry
}

// Sweep returns the trials of the file's [sweep] table, each checked as Config checks a run.
//
// There, a key with a list of values is an axis of the grid, "variants" is a list of tables
// of settings, each with a name, and "rank" names the metric that orders the results.
func (f *File) Sweep() (*Sweep, error) {
	s := &Sweep{Name: strings.TrimSuffix(filepath.Base(f.source.Path), filepath.Ext(f.source.Path))}
	axes, err := f.axes(s)
	if err == nil {
		s.Slurm, err = f.slurmTable()
	}
	if err != nil {
		return nil, err
	}
	count := 1
	for _, axis := range axes {
		if count *= len(axis); count > maxTrials {
			return nil, &ConfigError{Place: f.source.Path, Key: "sweep", Err: fmt.Errorf("the grid is over the limit of %d trials; split it", maxTrials)}
		}
	}
	for i := range count {
		var trial Trial
		var entries []settings.Entry
		for rest, stride, a := i, count, 0; a < len(axes); rest, a = rest%stride, a+1 {
			stride /= len(axes[a])
			chosen := axes[a][rest/stride]
			trial.Settings, entries = append(trial.Settings, chosen.Setting), append(entries, chosen.entries...)
		}
		c, err := f.decode(f.source.With(entries...))
		if err != nil {
			return nil, err
		}
		if c.Train.MPI {
			return nil, f.Locate(settings.Errorf("train.mpi", "each trial of a sweep is one process; set it to false, or train one run with mpirun"))
		}
		trial.Name, trial.Config = trialName(trial.Settings), c.TOML()
		s.Trials = append(s.Trials, trial)
	}
	return s, nil
}

// axes returns the variants, then the keys in alphabetical order, then the seed. It also sets s.Rank.
func (f *File) axes(s *Sweep) (axes [][]choice, err error) {
	last := map[string]settings.Entry{}
	for _, e := range f.sweep {
		last[strings.TrimPrefix(e.Key, "sweep.")] = e
	}
	keys := sortedKeys(last)
	place := map[string]int{"variants": -1, "seed": 1}
	slices.SortStableFunc(keys, func(a, b string) int { return place[a] - place[b] })
	for _, key := range keys {
		if pinned, ok := f.source.Lookup(key); ok && pinned.Overrides() {
			continue // the command line fixes this axis
		}
		if key == "rank" {
			s.Rank = last[key].Text()
			continue
		}
		axis, err := f.readAxis(key, last[key], keys)
		if err != nil {
			return nil, err
		}
		axes = append(axes, axis)
	}
	if len(axes) == 0 {
		return nil, &ConfigError{Place: f.source.Path, Key: "sweep", Err: errors.New(`nothing varies; add a [sweep] table with lists such as seed = [1, 2, 3], give one as 'sweep.seed=[1,2,3]', or use "reef run"`)}
	}
	return axes, nil
}

func (f *File) readAxis(key string, e settings.Entry, swept []string) (axis []choice, err error) {
	items, isList := e.Items(key)
	if !isList || len(items) == 0 {
		return nil, e.Errorf("want a list of one value or more, in brackets, not %s", e.Literal())
	}
	for _, item := range items {
		c := choice{Setting{key, item.Text()}, []settings.Entry{item}}
		if key == "variants" {
			if c, err = f.readVariant(item, swept); err != nil {
				return nil, err
			}
		}
		if slices.ContainsFunc(axis, func(other choice) bool { return other.Setting == c.Setting }) {
			return nil, e.Errorf("%q is listed twice; list it once", c.Value)
		}
		axis = append(axis, c)
	}
	return axis, nil
}

// readVariant names a variant without a name after its settings.
func (f *File) readVariant(item settings.Entry, swept []string) (choice, error) {
	c := choice{Setting: Setting{Key: "variant"}}
	entries, isTable := item.Table()
	if !isTable {
		return c, item.Errorf("want tables, each written as [[sweep.variants]], not %s", item.Literal())
	}
	var described []string
	for _, e := range entries {
		switch pinned, _ := f.source.Lookup(e.Key); {
		case pinned.Overrides():
			return c, pinned.Errorf("a variant sets it too, and would keep its name but not its meaning; change the variant")
		case e.Key == "name":
			c.Value = e.Text()
		case slices.Contains(swept, e.Key):
			return c, e.Errorf("both a variant and the grid set it; keep one")
		default:
			c.entries, described = append(c.entries, e), append(described, e.Key+"="+e.Text())
		}
	}
	slices.Sort(described)
	c.Value = cmp.Or(c.Value, strings.Join(described, " "), "base")
	return c, nil
}

// trialName is key=value,… in characters that every file system keeps apart.
// If that loses anything, a hash of the whole keeps the name unique.
func trialName(all []Setting) string {
	var exact, safe []string
	for _, s := range all {
		exact = append(exact, s.Key+"="+s.Value)
		safe = append(safe, s.Key+"="+strings.Trim(unsafeInName.ReplaceAllString(strings.ToLower(s.Value), "_"), "_."))
	}
	whole, name := strings.Join(exact, ","), strings.Join(safe, ",")
	if name == whole && len(name) <= 120 {
		return name
	}
	return fmt.Sprintf("%.110s~%.4x", name, sha256.Sum256([]byte(whole)))
}

// Fingerprint is a short hash of the trials, the same whenever the same sweep is launched.
func (s *Sweep) Fingerprint() string {
	sum := sha256.New()
	for _, t := range s.Trials {
		sum.Write([]byte(t.Name + neutralKeys.ReplaceAllString(t.Config, "")))
	}
	return fmt.Sprintf("%.4x", sum.Sum(nil))
}

var (
	// neutralKeys matches the settings that do not change a result.
	neutralKeys = regexp.MustCompile(`(?m)^(threads|checkpoint_seconds|mpi_library) = .*$`)
	// folders matches a path in a config up to its last part.
	folders = regexp.MustCompile(`(?m)^(path|test_path|from) = ".*[/\\]`)
)

// fingerprint stays the same when a project moves with its data.
func (t Trial) fingerprint() string {
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(folders.ReplaceAllString(neutralKeys.ReplaceAllString(t.Config, ""), ""))))
}

// Decode returns the trial's config.
func (t Trial) Decode(registry Registry) (Config, error) {
	source, err := settings.Parse(t.Config, t.Name)
	if err != nil {
		return Config{}, err
	}
	return (&File{source: source, registry: registry}).Config()
}
