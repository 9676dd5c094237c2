package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reef/reef/experiments"
	"github.com/reef/reef/internal/settings"
)

// A section is keys that belong together: those of a table, or those that a component adds to it.
type section struct {
	title  string
	fields []settings.Field
	note   string
}

// sections lists every key that the registry allows.
func (a *app) sections() (all []section) {
	base := experiments.NewConfig(nil)
	base.Selection, base.Train.Method, base.Constraint.Manifold = nil, nil, nil // their keys get sections of their own
	fields := settings.Fields("", base)
	for _, table := range settings.Tables(fields) {
		own := slices.DeleteFunc(slices.Clone(fields), func(f settings.Field) bool { return f.Table() != table })
		all = append(all, section{title: strings.Replace("["+table+"]", "[]", "Top level", 1), fields: own})
		for _, f := range own {
			for _, option := range a.options(f) {
				all = append(all, section{
					title:  fmt.Sprintf("[%s] with %s = %q", table, f.Name(), option.Name()),
					fields: settings.Fields(table, option), note: changedDefaults(option),
				})
			}
		}
	}
	all = append(all, section{title: "[slurm]", fields: settings.Fields("slurm", experiments.SlurmConfig{CPUs: 1})})
	return slices.DeleteFunc(all, func(s section) bool { return len(s.fields) == 0 && s.note == "" })
}

func (a *app) options(f settings.Field) []settings.Component {
	if !f.IsComponent() {
		return nil
	}
	return settings.Options(a.registry, f.Value.Type())
}

// changedDefaults says what a kind changes in the other tables.
func changedDefaults(c settings.Component) string {
	kind, ok := c.(experiments.Kind)
	if !ok {
		return ""
	}
	changed := experiments.NewConfig(kind)
	base := experiments.NewConfig(nil)
	plain, changes := settings.Literals(base), []string{}
	base.Train.Method = changed.Train.Method // a new method's own keys are no news
	for key, value := range settings.Literals(base) {
		if key != "train.method" {
			plain[key] = value
		}
	}
	for _, f := range settings.Fields("", changed) {
		if usual, known := plain[f.Key]; known && usual != f.Literal() && f.Table() != "model" {
			changes = append(changes, f.Key+" = "+f.Literal())
		}
	}
	if len(changes) == 0 {
		return ""
	}
	return "This kind changes other defaults: " + strings.Join(changes, ", ") + "."
}

// describe is the help of a key, with the values that it allows.
func describe(f settings.Field) string {
	if allowed := f.Allowed(); allowed != "" {
		return fmt.Sprintf("%s (%s)", f.Tag.Get("help"), allowed)
	}
	return f.Tag.Get("help")
}

// row is the name, the default and the description of a key.
func (a *app) row(f settings.Field) []string {
	if !f.IsComponent() {
		return []string{f.Key[max(0, strings.Index(f.Key, ".")+1):], f.Literal(), describe(f)}
	}
	return []string{f.Name(), cmp.Or(f.Literal(), settings.Literals(experiments.NewConfig(nil))[f.Key]), fmt.Sprintf("%s (%s)", describe(f), strings.Join(settings.Names(a.options(f)), ", "))}
}

func (a *app) listCommand() *cobra.Command {
	c := &cobra.Command{Use: "list", Short: "List what is registered, with every key and its default", Args: cobra.NoArgs}
	markdown := c.Flags().Bool("markdown", false, "print Markdown tables")
	c.RunE = func(*cobra.Command, []string) error {
		var text strings.Builder
		for _, s := range a.sections() {
			var rows [][]string
			for _, f := range s.fields {
				rows = append(rows, a.row(f))
			}
			if *markdown {
				text.WriteString(markdownSection(s, rows))
			} else {
				text.WriteString(s.title + "\n" + indent(columns(rows)+s.note) + "\n\n")
			}
		}
		return a.print(strings.TrimSpace(text.String()) + "\n")
	}
	return c
}

func indent(text string) string {
	return "  " + strings.ReplaceAll(strings.TrimSpace(text), "\n", "\n  ")
}

func markdownSection(s section, rows [][]string) string {
	lines := []string{"## " + s.title, "", "| key | default | meaning |", "|---|---|---|"}
	for _, row := range rows {
		lines = append(lines, strings.ReplaceAll(fmt.Sprintf("| `%s` | `%s` | %s |", row[0], row[1], row[2]), "``", "none"))
	}
	return strings.TrimSpace(strings.Join(append(lines, "", s.note), "\n")) + "\n\n"
}

// completeKeys completes a path first, and after it keys and their choices.
func (a *app) completeKeys(_ *cobra.Command, args []string, word string) (completions []string, _ cobra.ShellCompDirective) {
	if len(args) == 0 {
		return nil, cobra.ShellCompDirectiveDefault
	}
	key, _, valued := strings.Cut(word, "=")
	for _, s := range a.sections() {
		for _, f := range s.fields {
			if !valued && strings.HasPrefix(f.Key, key) {
				completions = append(completions, cobra.CompletionWithDesc(f.Key+"=", f.Tag.Get("help")))
			} else if f.Key == key {
				for _, choice := range append(strings.Fields(f.Tag.Get("choices")), settings.Names(a.options(f))...) {
					completions = append(completions, key+"="+choice)
				}
			}
		}
	}
	slices.Sort(completions)
	completions = slices.CompactFunc(completions, func(x, y string) bool { return strings.Split(x, "\t")[0] == strings.Split(y, "\t")[0] })
	if valued {
		return completions, cobra.ShellCompDirectiveNoFileComp
	}
	return completions, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
}
