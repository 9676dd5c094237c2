// Package quote keeps users' text from being run by a shell or a spreadsheet, or misread by a file system.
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

var unsafeInName = regexp.MustCompile(`[^a-z0-9._+-]+`)

// FileName replaces each run of unsafe characters by filler. Only a-z, 0-9 and ._+- are safe: some file systems refuse
// other characters, or do not tell capitals from small letters.
func FileName(text, filler string) string { return unsafeInName.ReplaceAllString(text, filler) }
