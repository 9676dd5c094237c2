package experiments

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/reef/reef/internal/disk"
)

// Warnings tells what would mislead a reader of the table.
func (r *Results) Warnings() []string {
	return slices.DeleteFunc([]string{r.unknownRank(), r.otherSpaces(), r.changedData(), r.leftOut(), r.trialWarning()}, func(w string) bool { return w == "" })
}

func (r *Results) trialWarning() string {
	warned := slices.DeleteFunc(r.outcomes(), func(o Outcome) bool { return o.Warning == "" })
	if len(warned) == 0 {
		return ""
	}
	return fmt.Sprintf("%d trials warn; the first is %s: %s", len(warned), warned[0].Name, warned[0].Warning)
}

func (r *Results) unknownRank() string {
	if asked := strings.TrimPrefix(r.sweep.Rank, "-"); asked != "" && asked != r.Rank {
		return fmt.Sprintf("sweep.rank: no finished trial has %q; choose one of %s", asked, strings.Join(r.Metrics, ", "))
	}
	return ""
}

var (
	// yardstick matches the settings that change what a metric means.
	yardstick = regexp.MustCompile(`(?m)^(name|path|ignore|pca|whiten|scale|kernel|bandwidths) = .*$|^\[model\.(autoencoder)\]\n(?:.+\n)+`)
	// dataFileTable matches the [data] table of a config that names no built-in set.
	dataFileTable = regexp.MustCompile(`(?s)\[data\]\nname = ""\n.*?\n\n`)
)

func (r *Results) otherSpaces() string {
	first := map[string]string{}
	for _, t := range r.sweep.Trials {
		for _, match := range yardstick.FindAllStringSubmatch(t.Config, -1) {
			key := match[1] + match[2]
			if line, seen := first[key]; seen && line != match[0] {
				return fmt.Sprintf("the trials differ in %s, and each is measured in its own space and with its own kernel, so the ranking compares unlike figures", key)
			}
			first[key] = match[0]
		}
	}
	return ""
}

func (r *Results) changedData() string {
	type reading struct{ trial, hash string }
	first := map[string]reading{} // by [data] table
	for _, t := range r.sweep.Trials {
		about, err := disk.ReadJSON[record](filepath.Join(r.dir, t.Name, recordFile))
		table := dataFileTable.FindString(t.Config)
		if err != nil || table == "" {
			continue
		}
		if earlier, ok := first[table]; !ok {
			first[table] = reading{t.Name, about.DataHash}
		} else if earlier.hash != about.DataHash {
			return fmt.Sprintf("the data file changed between the trials %s and %s, so they do not compare; run the sweep again in another folder", earlier.trial, t.Name)
		}
	}
	return ""
}

func (r *Results) leftOut() string {
	m, _ := readManifest(r.dir) // a damaged one leaves nothing to tell
	for _, name := range sortedKeys(m.Known) {
		if isRun(filepath.Join(r.dir, name)) && !slices.ContainsFunc(r.sweep.Trials, func(t Trial) bool { return t.Name == name }) {
			return fmt.Sprintf("the folder holds trials of an earlier launch, such as %s, that this one leaves out; sweep over their values too to see them", name)
		}
	}
	return ""
}
