package cli

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reef/reef/experiments"
	"github.com/reef/reef/internal/settings"
)

func (a *app) kinds() []settings.Component {
	return settings.Options(a.registry, reflect.TypeFor[experiments.Kind]())
}

func (a *app) initCommand() *cobra.Command {
	names := settings.Names(a.kinds())
	c := &cobra.Command{
		Use: "init KIND [DATA]", Short: "Print a commented experiment file to start from",
		Long:    "Print a commented experiment file to start from. The kinds are " + strings.Join(names, ", ") + ".",
		Example: "  reef init gmm measurements.csv > mixture.toml", Args: cobra.RangeArgs(1, 2),
		ValidArgsFunction: func(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
			if len(args) > 0 {
				return nil, cobra.ShellCompDirectiveDefault
			}
			return names, cobra.ShellCompDirectiveNoFileComp
		},
	}
	all := c.Flags().Bool("all", false, "print every key, and not only the main ones")
	c.RunE = func(_ *cobra.Command, args []string) error {
		at := slices.Index(names, args[0])
		if at < 0 {
			return usageErrorf("the kind %q is unknown; choose one of %s", args[0], strings.Join(names, ", "))
		}
		defaults := experiments.NewConfig(a.kinds()[at].(experiments.Kind))
		config, notes, err := withData(defaults, args[1:])
		if config.Data.Path == "" && config.Data.Name == "" {
			return err
		} else if err != nil {
			a.logf("reef: warning: the file needs an edit before it runs: %v", err)
		}
		for _, note := range notes {
			a.logf("reef: note: %s", note)
		}
		return a.print(a.starter(config, defaults, *all))
	}
	return c
}

var mainKeys = strings.Fields(`data.label data.ignore data.split data.pca data.whiten data.resize
	train.method train.rate train.batch train.epochs train.steps evaluate.metrics`)

// starter writes keys with their help. Those of the model, and those that are not at their default, are live.
func (a *app) starter(c, defaults experiments.Config, all bool) string {
	usual := settings.Literals(defaults)
	live := func(f settings.Field) bool {
		return f.Table() == "model" || f.Key == "seed" || f.Literal() != usual[f.Key]
	}
	fields := slices.DeleteFunc(settings.Fields("", c), func(f settings.Field) bool { return !all && !live(f) && !slices.Contains(mainKeys, f.Key) })
	return "# A reef experiment. Train it with: reef run THIS_FILE\n# A key behind # shows its default, and \"reef list\" shows all keys.\n\n" +
		settings.Encode(fields, func(f settings.Field) string {
			line := f.Assignment()
			if !live(f) {
				line = "# " + line
			}
			return fmt.Sprintf("%-28s # %s", line, a.row(f)[2])
		}) + "\n# For \"reef sweep THIS_FILE\": a run for each combination.\n# [sweep]\n# seed = [1, 2, 3]\n# train.method = [\"adam\", \"sgd\"]\n"
}
