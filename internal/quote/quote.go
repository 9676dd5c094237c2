// Package quote keeps users' text from being run by a shell or a spreadsheet.
package quote

import (
	"regexp"
	"strconv"
	"strings"
)

var plain = regexp.MustCompile(`^[\w./=,:+@-]+$`)

// Word returns text as one word that a POSIX shell does not expand.
func Word(text string) string {
	if plain.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// Cell returns a CSV cell that a spreadsheet shows as text, and never runs as a formula.
func Cell(text string) string {
	if _, err := strconv.ParseFloat(text, 64); err != nil && text != "" && strings.ContainsAny(text[:1], "=+-@\t\r") {
		return "'" + text
	}
	return text
}
