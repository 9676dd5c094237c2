package experiments

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/reef/reef/internal/settings"
)

// A Component is a config struct that a file chooses by name: a Kind, a Selection, an Activation, a riemann.Method or a
// riemann.Manifold. The tags of its fields give its keys, as those of Config do.
type Component = settings.Component

// A Registry lists the components that files may name, each with its defaults. If two of one type share a name, the later wins.
type Registry []Component

// A File is a parsed experiment file.
type File struct {
	// Warnings describes the keys that the file sets to no effect. The methods Config and Sweep add to it.
	Warnings []string

	source   *settings.Source
	sweep    []settings.Entry
	slurm    *settings.Source
	registry Registry
}

// ReadFile parses an experiment file, the files that it extends, and overrides of the form key=value.
func ReadFile(path string, registry Registry, overrides ...string) (*File, error) {
	source, err := settings.Read(path)
	if err != nil {
		return nil, err
	}
	return newFile(source, registry, overrides)
}

func newFile(source *settings.Source, registry Registry, overrides []string) (*File, error) {
	for _, o := range overrides {
		if err := source.Override(o); err != nil {
			return nil, err
		}
	}
	return &File{source: source, sweep: source.Take("sweep"), slurm: (&settings.Source{Path: source.Path}).With(source.Take("slurm")...), registry: registry}, nil
}

// parseConfig reads settings that reef has written, as if they stood in the file at path.
func parseConfig(text, path string, registry Registry) (Config, error) {
	source, err := settings.Parse(text, path)
	if err != nil {
		return Config{}, err
	}
	return (&File{source: source, registry: registry}).Config()
}

// IsSweep reports whether the file has a [sweep] table.
func (f *File) IsSweep() bool { return len(f.sweep) > 0 }

// Config returns the run that the file describes, leaving its [sweep] table aside.
func (f *File) Config() (Config, error) { return f.decode(f.source) }

// Locate adds to a ConfigError the place in the file that set its key. Use it on errors of later calls, such as Train.
func (f *File) Locate(err error) error { return f.source.Locate(err) }

func (f *File) decode(source *settings.Source) (Config, error) {
	kinds := settings.Options(f.registry, reflect.TypeFor[Kind]())
	chosen, err := source.Choose("model.kind", kinds)
	if err != nil {
		return Config{}, fmt.Errorf("%w; a kind of your own needs the command that you built with it", err)
	}
	kind, _ := chosen.(Kind)
	c := NewConfig(kind)
	if err := settings.Decode(source, &c, f.registry); err != nil {
		return c, err
	}
	warnings, err := settings.Leftovers(source, c, f.registry)
	if err != nil {
		return c, err
	}
	if kind == nil {
		return c, source.Locate(settings.Errorf("model.kind", "not set; choose one of %s", strings.Join(settings.Names(kinds), ", ")))
	}
	f.warn(warnings...)

	_, hasSteps := source.Lookup("train.steps")
	_, hasEpochs := source.Lookup("train.epochs")
	if hasEpochs && !hasSteps {
		c.Train.Steps = 0 // the kind's default must not win over the file
	}
	f.warnOfIgnored(source, c)
	return c, source.Locate(settings.Check("", c))
}

func (f *File) warn(warnings ...string) {
	for _, w := range warnings {
		if !slices.Contains(f.Warnings, w) {
			f.Warnings = append(f.Warnings, w)
		}
	}
}
