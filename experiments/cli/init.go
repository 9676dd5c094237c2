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
			switch {
			case c.Data.Path == "" && c.Data.Name == "":
				return err
			case err != nil:
				a.logf("reef: warning: the file needs an edit before it runs: %v", err)
			case c.Data.Path != "" && c.Data.Label == (data.Column{}):
				a.logf("reef: note: every column is a feature; if one holds classes, name it as data.label")
			case c.Data.Path != "":
				a.logf("reef: note: column %s holds text, so it is data.label and no feature", settings.Literal(c.Data.Label))
			}
			return a.print(starter(c, defaults))
		},
	}
}

// withData tries the likely ways to read the data, and returns the first that loads: for a
// file, without a label column, or with one of text at either end. Failing all, it returns the first.
func withData(c experiments.Config, args []string) (_ experiments.Config, err error) {
	var tries []data.Config
	switch {
	case len(args) == 0:
		for _, c.Data.Name = range []string{"digits", "waveform"} {
			tries = append(tries, c.Data)
		}
	case slices.Contains(data.Names(), args[0]): // loading it might start a download
		c.Data.Name = args[0]
		return c, nil
	default:
		if _, err := os.Stat(args[0]); err != nil {
			return c, usageErrorf("%s: %w; give a data file, or one of %s", args[0], errors.Unwrap(err), strings.Join(data.Names(), ", "))
		}
		if c.Data.Path, err = filepath.Abs(args[0]); err != nil {
			return c, err
		}
		c.Data.Split = []float64{0.8, 0.2}
		for _, c.Data.Label = range []data.Column{{}, data.ColumnAt(-1), data.ColumnAt(0)} {
			tries = append(tries, c.Data)
		}
	}
	for _, c.Data = range tries {
		set, failure := data.Load(c.Data, c.Seed, tensor.Float32)
		if failure == nil && (c.Data.Label == data.Column{} || allText(set.Labels.Classes)) {
			return c, nil
		}
		err = cmp.Or(err, failure)
	}
	c.Data = tries[0]
	return c, err
}

// allText tells a column of classes from one of numbers with a missing value.
func allText(cells []string) bool {
	return len(cells) > 0 && !slices.ContainsFunc(cells, func(cell string) bool {
		_, err := strconv.ParseFloat(cell, 64)
		return err == nil
	})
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
