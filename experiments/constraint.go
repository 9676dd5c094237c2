package experiments

import (
	"path"
	"strings"

	"github.com/reef/reef/graph"
	"github.com/reef/reef/internal/settings"
)

// constrain freezes parameters and puts them on manifolds, as the config says.
func (c Config) constrain(params []*graph.Param) error {
	if err := eachMatch(params, "train.freeze", c.Train.Freeze, func(p *graph.Param) { p.Frozen = true }); err != nil {
		return err
	}
	return eachMatch(params, "constraint.params", c.Constraint.Params, func(p *graph.Param) { p.Manifold = c.Constraint.Manifold })
}

// eachMatch refuses a pattern that matches no parameter's name.
func eachMatch(params []*graph.Param, key string, patterns []string, change func(p *graph.Param)) error {
	for _, pattern := range patterns {
		var others []string
		for _, p := range params {
			if matched, _ := path.Match(pattern, p.Name); matched {
				change(p)
			} else {
				others = append(others, p.Name)
			}
		}
		if len(others) == len(params) {
			return settings.Errorf(key, "%q matches no parameter; they are %s", pattern, strings.Join(others, ", "))
		}
	}
	return nil
}

// settle moves the parameters of the [constraint] table onto its manifold.
func (e *Experiment) settle() (err error) {
	m := e.Config.Constraint.Manifold
	_ = eachMatch(e.Model.Params(), "", e.Config.Constraint.Params, func(p *graph.Param) { // constrain has checked the patterns
		if err != nil || m.Check(p.Value) == nil {
			return
		}
		if failure := m.Project(p.Value); failure != nil {
			err = settings.Errorf("constraint.params", "%s cannot lie on %s: %w", p.Name, m.Name(), failure)
		}
	})
	return err
}
