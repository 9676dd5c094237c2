package format

import (
	"regexp"
	"slices"
	"strings"
)

var quoted = regexp.MustCompile(`"[^"]*"`)

// findDelimiter returns the candidate that the most of the first lines have, outside
// quotes, if over half do; then white space, on the same terms; and else one that makes a single column.
func findDelimiter(sample string, decimalComma bool) rune {
	lines := slices.DeleteFunc(strings.SplitN(quoted.ReplaceAllString(sample, "q"), "\n", 41), func(line string) bool { return strings.TrimSpace(line) == "" })
	lines = lines[:min(len(lines), 40)]
	having := func(candidate rune) (n int) {
		for _, line := range lines {
			line = strings.TrimSpace(line)
			padding := candidate == '\t' && (strings.Contains(line, ",\t") || strings.Contains(line, "\t,"))
			if strings.ContainsRune(line, candidate) && !padding {
				n++
			}
		}
		return n
	}
	candidates := []rune(";|\t,")
	if decimalComma && !strings.Contains(sample, `"`) {
		candidates = candidates[:3]
	}
	best := slices.MaxFunc(candidates, func(a, b rune) int { return having(a) - having(b) })
	if 2*having(best) > len(lines) {
		return best
	}
	if 2*(having(' ')+having('\t')) > len(lines) {
		return ' '
	}
	return candidates[len(candidates)-1]
}
