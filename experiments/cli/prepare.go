package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"gorgonia.org/tensor"

	"github.com/reef/reef/experiments"
	"github.com/reef/reef/experiments/data"
	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/settings"
)

func (a *app) kinds() []settings.Component {
	return settings.Options(a.registry, reflect.TypeFor[experiments.Kind]())
}

func (a *app) initCommand() *cobra.Command {
	return &cobra.Command{
		Use: "init KIND [DATA]", Short: "Print a commented experiment file to start from",
		Example: "  reef init gmm measurements.csv > mixture.toml", Args: cobra.RangeArgs(1, 2),
		ValidArgsFunction: func(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
			if len(args) > 0 {
				return nil, cobra.ShellCompDirectiveDefault
			}
			return settings.Names(a.kinds()), cobra.ShellCompDirectiveNoFileComp
		},
		RunE: func(_ *cobra.Command, args []string) error {
			names := settings.Names(a.kinds())
			at := slices.Index(names, args[0])
			if at < 0 {
				return usageErrorf("the kind %q is unknown; choose one of %s", args[0], strings.Join(names, ", "))
			}
			defaults := experiments.NewConfig(a.kinds()[at].(experiments.Kind))
			c, err := withData(defaults, args[1:])
			if c.Data.Path == "" && c.Data.Name == "" {
				return err
			} else if err != nil {
				a.logf("reef: warning: the file needs an edit before it runs: %v", err)
			}
			return a.print(starter(c, defaults))
		},
	}
}

// withData tries the likely ways to read the data, and returns the first that loads: for a
// file, without a label column, or with one at either end. Failing all, it returns the first.
func withData(c experiments.Config, args []string) (_ experiments.Config, err error) {
	var tries []data.Config
	if len(args) == 0 || slices.Contains(data.Names(), args[0]) {
		for _, name := range append(args, "digits", "waveform")[:2-len(args)] {
			c.Data.Name = name
			tries = append(tries, c.Data)
		}
	} else {
		if _, err := os.Stat(args[0]); err != nil {
			return c, usageErrorf("%s: %w; give a data file, or one of %s", args[0], errors.Unwrap(err), strings.Join(data.Names(), ", "))
		}
		if c.Data.Path, err = filepath.Abs(args[0]); err != nil {
			return c, err
		}
		c.Data.Split = []float64{0.8, 0.2}
		for _, c.Data.Label = range []data.Column{{}, data.Index(-1), data.Index(0)} {
			tries = append(tries, c.Data)
		}
	}
	for _, c.Data = range tries {
		_, failure := data.Load(c.Data, c.Seed, tensor.Float32)
		if failure == nil {
			return c, nil
		}
		err = cmp.Or(err, failure)
	}
	c.Data = tries[0]
	return c, err
}

// starter writes every key with its help. Those that matter most, and those that are not at their default, are live.
func starter(c, defaults experiments.Config) string {
	usual := settings.Literals(defaults)
	return "# A reef experiment. Train it with: reef run THIS_FILE\n# A key behind # shows its default.\n\n" +
		settings.Encode(settings.Fields("", c), func(f settings.Field) string {
			line := f.Assignment()
			if f.Table() != "model" && f.Key != "seed" && f.Literal() == usual[f.Key] {
				line = "# " + line
			}
			return fmt.Sprintf("%-28s # %s", line, describe(f))
		})
}

func (a *app) checkCommand() *cobra.Command {
	return &cobra.Command{
		Use: "check FILE [key=value ...]", Short: "Check a file, its data and its model, without training",
		Args: cobra.MinimumNArgs(1), ValidArgsFunction: a.completeKeys,
		RunE: func(_ *cobra.Command, args []string) error {
			file, err := experiments.ReadFile(args[0], a.registry, args[1:]...)
			if err != nil {
				return err
			}
			c, rows, err := a.firstRun(file)
			if err != nil {
				return err
			}
			a.warn(file)
			e, err := experiments.Prepare(c)
			if err == nil {
				err = e.Check()
			}
			if err != nil {
				return file.Locate(err)
			}
			return a.print(columns(append(rows, overview(e)...)) + "\n" + columns(parameterTable(e.Model)))
		},
	}
}

// firstRun returns the run of a file or, after checking the settings of all, the first trial of its sweep.
func (a *app) firstRun(file *experiments.File) (c experiments.Config, rows [][]string, err error) {
	if !file.IsSweep() {
		c, err = file.Config()
		return c, nil, err
	}
	sweep, err := file.Sweep()
	if err != nil {
		return c, nil, err
	}
	c, err = sweep.Trials[0].Decode(a.registry)
	return c, [][]string{{"sweep", fmt.Sprintf("%d trials; the first is %s", len(sweep.Trials), sweep.Trials[0].Name)}}, err
}

func overview(e *experiments.Experiment) [][]string {
	count := func(rows *tensor.Dense) int {
		if rows == nil {
			return 0
		}
		return dense.Rows(rows)
	}
	var stages []string
	for _, s := range e.Stages {
		stages = append(stages, s.Name)
	}
	return [][]string{
		{"rows", fmt.Sprintf("%d train, %d validation, %d test", count(e.Data.Train), count(e.Data.Validation), count(e.Data.Test))},
		{"columns", fmt.Sprintf("%d in the data, %d in the model", e.Space.Width, e.Space.Transform.Width())},
		{"model", e.Config.Model.Name() + " in " + e.Config.Dtype},
		{"stages", strings.Join(stages, ", ")},
	}
}

func parameterTable(m experiments.Model) [][]string {
	rows, total := [][]string{{"parameter", "shape", "values", "manifold"}}, 0
	for _, p := range m.Params() {
		manifold := "Euclidean"
		if p.Manifold != nil {
			manifold = reflect.Indirect(reflect.ValueOf(p.Manifold)).Type().Name()
		}
		size := dense.Size(p.Value.Shape())
		rows, total = append(rows, []string{p.Name, fmt.Sprint(p.Value.Shape()), strconv.Itoa(size), manifold}), total+size
	}
	return append(rows, []string{"total", "", strconv.Itoa(total)})
}
