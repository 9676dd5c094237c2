package settings

import (
	"fmt"
	"reflect"
	"regexp"
	"strings"
)

const commandLine = "command line"

// likeAFile matches a value that is plainly meant as TOML: one of several lines, or with a comment after a closing quote or bracket.
var likeAFile = regexp.MustCompile(`\n|["'\]}]\s+#`)

// Override adds an assignment key=value from the command line. The value is a TOML value or bare text, whichever the key's type takes.
func (s *Source) Override(assignment string) error {
	key, value, ok := strings.Cut(assignment, "=")
	if !ok || strings.TrimSpace(key) == "" {
		return &Error{Place: commandLine, Err: fmt.Errorf("%q is no override; write key=value, such as train.rate=0.01", assignment)}
	}
	place := func(int) string { return commandLine }
	if entries, err := parse(assignment, ".", place); err == nil && likeAFile.MatchString(value) {
		s.entries = append(s.entries, entries...)
		return nil
	}
	named, err := parse(key+"=0", ".", place)
	if err != nil {
		return err
	}
	if len(named) != 1 {
		return &Error{Place: commandLine, Err: fmt.Errorf("%q is no key; write key=value, such as train.rate=0.01", key)}
	}
	e := named[0].withTyped(value)
	inner, isTable := e.Table()
	if !isTable {
		s.entries = append(s.entries, e)
	}
	for _, child := range inner {
		child.Key = e.Key + "." + child.Key
		s.entries = append(s.entries, child)
	}
	return nil
}

// Typed returns the value as it stood on the command line, or else its Text.
func (e Entry) Typed() string {
	if e.typed == nil {
		return e.Text()
	}
	return *e.typed
}

// withTyped returns e with the value that was typed as text. Until the key's type is known, the value is read as TOML
// if the whole text is valid TOML, and as a string otherwise.
func (e Entry) withTyped(text string) Entry {
	other, ok := e.withLiteral(text)
	if !ok {
		other, _ = e.withLiteral(Literal(text))
	}
	other.typed = &text
	return other
}

// withLiteral returns e with the TOML value literal, and fails if that is not exactly one value. It parses the literal
// inside brackets, so that a # in it cannot start a comment unless a space comes before it.
func (e Entry) withLiteral(literal string) (_ Entry, ok bool) {
	if strings.Contains(literal, " #") {
		literal += "\n"
	}
	entries, err := parse("v = ["+literal+"]", e.dir, func(int) string { return e.Place })
	if err != nil || len(entries) != 1 || strings.HasSuffix(strings.TrimSpace(literal), ",") {
		return e, false
	}
	items, _ := entries[0].Items(e.Key)
	if len(items) != 1 {
		return e, false
	}
	return items[0], true
}

// decodeTyped decodes a command-line value, either as TOML or as bare text. It tries TOML first only if the text is
// quoted or TOML would write the value back unchanged. So 1_1 and 007 stay as typed for a key that takes a string.
func (e Entry) decodeTyped(into reflect.Value) error {
	text := strings.TrimSpace(*e.typed)
	if items, ok := e.Items(e.Key); ok && into.Kind() == reflect.Slice {
		into.Set(reflect.MakeSlice(into.Type(), len(items), len(items)))
		for i, item := range items {
			if err := item.decodeTyped(into.Index(i)); err != nil {
				return err
			}
		}
		return nil
	}
	bare, _ := e.withLiteral(Literal(*e.typed))
	quoted := strings.HasPrefix(text, `"`) || strings.HasPrefix(text, "'")
	if !quoted && e.Literal() != text && bare.decodeValue(into) == nil {
		return nil
	}
	err := e.decodeValue(into)
	if err != nil && !quoted && bare.decodeValue(into) == nil {
		return nil
	}
	return err
}

// splitList returns the items of a list in brackets, cut at the commas that stand in no quotes, brackets or braces.
func splitList(text string) (items []string, ok bool) {
	text = strings.TrimSpace(text)
	if !strings.HasPrefix(text, "[") || !strings.HasSuffix(text, "]") {
		return nil, false
	}
	text = text[1:len(text)-1] + ","
	depth, from, quote := 0, 0, byte(0)
	for i := 0; i < len(text); i++ {
		c, item := text[i], strings.TrimSpace(text[from:i])
		switch {
		case quote == '"' && c == '\\':
			i++
		case quote != 0 && c == quote:
			quote = 0
		case quote != 0:
		case (c == '"' || c == '\'') && (item == "" || depth > 0): // elsewhere it is part of a bare word
			quote = c
		case c == '[' || c == '{':
			depth++
		case c == ']' || c == '}':
			depth--
		case c == ',' && depth == 0:
			if item != "" || i < len(text)-1 {
				items = append(items, item)
			}
			from = i + 1
		}
	}
	return items, from == len(text)
}
