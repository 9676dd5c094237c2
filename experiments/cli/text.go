package cli

import (
	"regexp"
	"strings"
	"text/tabwriter"
)

var (
	control  = regexp.MustCompile(`[\x00-\x1f\x7f-\x{9f}]`)
	trailing = regexp.MustCompile(`(?m) +$`)
)

// columns aligns rows of cells. Control characters, which would break the table or drive the terminal, become spaces.
func columns(rows [][]string) string {
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for _, cell := range row {
			_, _ = w.Write([]byte(control.ReplaceAllString(cell, " ") + "\t"))
		}
		_, _ = w.Write([]byte("\n"))
	}
	_ = w.Flush() // a strings.Builder cannot fail
	return trailing.ReplaceAllString(text.String(), "")
}
