package experiments

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reef/reef/experiments/data"
	"github.com/reef/reef/graph"
	"github.com/reef/reef/internal/disk"
	"github.com/reef/reef/internal/settings"
	"github.com/reef/reef/layers"
)

// fromFile reports whether From names a file of weights, and not a run folder.
func (c TrainConfig) fromFile() bool {
	info, err := os.Stat(c.From)
	if err != nil {
		return filepath.Ext(c.From) == ".safetensors"
	}
	return !info.IsDir()
}

// prepareFromFile starts from a safetensors file. Such a file has no data transform, so a new one is fitted. A file that
// reef did not write is read as a PyTorch state_dict.
func prepareFromFile(c Config) (*Experiment, error) {
	names := map[string]string{}
	for _, pair := range c.Train.Rename {
		from, to, ok := strings.Cut(pair, "=")
		if !ok {
			return nil, settings.Errorf("train.rename", "%q has no =; write the file's name and then the model's, as in \"fc1=generator.0\"", pair)
		}
		names[strings.TrimSpace(from)] = strings.TrimSpace(to)
	}
	archive, err := disk.ReadArchive(c.Train.From)
	if err != nil {
		return nil, settings.Errorf("train.from", "%w", err)
	}
	load := layers.LoadPyTorch
	if archive.Own {
		load = layers.Load
	}
	e, err := prepare(c, data.Space{}, nil)
	if err != nil {
		return nil, err
	}
	if err := load(c.Train.From, e.Model.Params(), names); err != nil {
		return nil, settings.Errorf("train.from", "%w", err)
	}
	if err := e.checkManifolds(); err != nil {
		return nil, settings.Errorf("train.from", "%s holds another model: %w", c.Train.From, err)
	}
	return e, nil
}

// checkManifolds returns an error if a loaded parameter is off its manifold. It passes over those that [constraint] or
// [orthogonality] names, because settle will project them.
func (e *Experiment) checkManifolds() error {
	projected := e.orthogonal()
	_ = eachMatch(e.Model.Params(), "", e.Config.Constraint.Params, func(p *graph.Param) { projected = append(projected, p) }) // constrain has checked the patterns
	for _, p := range e.Model.Params() {
		if p.Manifold != nil && !slices.Contains(projected, p) && p.Manifold.Check(p.Value) != nil {
			return fmt.Errorf("its %s does not lie on %s", p.Name, p.Manifold.Name())
		}
	}
	return nil
}
