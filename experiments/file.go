package experiments

import (
	"reflect"
	"slices"
	"strings"

	"github.com/reef/reef/experiments/data"
	"github.com/reef/reef/internal/settings"
	"github.com/reef/reef/riemann"
)

// A Component is a config struct that a file chooses by name: a Kind, a Selection, an Activation, a riemann.Method or a riemann.Manifold.
// The tags of its fields give its keys, as those of Config do.
type Component = settings.Component

// A Registry lists the components that files may name, each with its defaults. Of two with one name the later counts.
type Registry []Component

// A File is a parsed experiment file.
type File struct {
	// Warnings tells of keys that have no effect. Config and Sweep add to it.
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

// IsSweep reports whether the file has a [sweep] table.
func (f *File) IsSweep() bool { return len(f.sweep) > 0 }

// Config returns the run that the file describes, leaving its [sweep] table aside.
func (f *File) Config() (Config, error) { return f.decode(f.source) }

// Locate adds to a ConfigError, from any later step, the line that set its key.
func (f *File) Locate(err error) error { return f.source.Locate(err) }

func (f *File) decode(source *settings.Source) (Config, error) {
	kinds := settings.Options(f.registry, reflect.TypeFor[Kind]())
	chosen, err := source.Choose("model.kind", kinds)
	if err != nil {
		return Config{}, err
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
	if _, hasEpochs := source.Lookup("train.epochs"); hasEpochs && !hasSteps {
		c.Train.Steps = 0 // the kind's default must not win over the file
	}
	defaults := settings.Literals(NewConfig(kind))
	ignored := func(reason string, keys ...string) {
		for _, key := range keys {
			if e, set := source.Lookup(key); set && e.Literal() != defaults[key] {
				f.warn(e.Errorf("ignored, because %s", reason).Error())
			}
		}
	}
	if c.Train.Steps > 0 {
		defaults["train.epochs"] = "0"
		ignored("train.steps is set", "train.epochs")
	}
	if c.Data.Name != "" && c.Data.TestPath == "" {
		ignored("data.name is set", "data.label", "data.weight", "data.ignore", "data.format", "data.delimiter", "data.decimal", "data.header", "data.skip")
	}
	if c.Train.From != "" {
		ignored("train.from keeps that run's columns and transform", "data.pca", "data.whiten", "data.scale", "data.shape")
	} else if c.Data.Whiten || c.Data.PCA != (data.PCA{}) {
		ignored("data.whiten or data.pca is set", "data.scale")
	}
	if _, descends := c.Train.Method.(riemann.Rule); !descends && c.Train.Method != nil {
		reason := "train.method is " + c.Train.Method.Name()
		ignored(reason, "train.rate", "train.schedule", "train.warmup", "train.clip", "train.weight_decay", "train.groups", "train.moments")
		if !c.Train.Method.Stochastic() {
			ignored(reason, "train.batch", "selection.method")
		}
	}
	for _, key := range sortedKeys(defaults) {
		if c.Data.Name != "separated" && strings.HasPrefix(key, "data.separated.") {
			ignored("data.name is not separated", key)
		}
	}
	if s, ok := c.Model.(Ignorer); ok && settings.Check("", c) == nil {
		reasons := s.Ignored(c)
		for _, key := range sortedKeys(reasons) {
			ignored(reasons[key], key)
		}
	}
	if !c.Train.MPI {
		ignored("train.mpi is false", "train.mpi_library")
	}
	if !c.Data.Stream {
		ignored("data.stream is false", "data.buffer")
	}
	if len(c.Constraint.Params) == 0 {
		ignored("constraint.params is empty", "constraint.manifold")
	}
	if len(c.Orthogonality.Params) == 0 {
		ignored("orthogonality.params is empty", "orthogonality.method", "orthogonality.weight")
	}
	if c.Train.Steps == 0 && c.Train.Epochs == 0 {
		f.warn("train.steps and train.epochs are both 0, so the model stays as it starts")
	}
	return c, source.Locate(settings.Check("", c))
}

func (f *File) warn(warnings ...string) {
	for _, w := range warnings {
		if !slices.Contains(f.Warnings, w) {
			f.Warnings = append(f.Warnings, w)
		}
	}
}
