package settings

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/BurntSushi/toml"
)

// Literal returns a value as TOML writes it.
func Literal[V any](value V) string {
	v := reflect.ValueOf(value)
	if v.Kind() == reflect.Slice && v.Len() == 0 {
		return "[]"
	}
	if v.Kind() == reflect.String && !utf8.ValidString(v.String()) {
		return Literal(escapeBytes(v.String()))
	}
	if tables, ok := inlineTables(value); ok {
		return tables
	}
	text, err := toml.Marshal(map[string]V{"v": value})
	literal, ok := strings.CutPrefix(strings.TrimSpace(string(text)), "v = ")
	if err != nil || !ok {
		return "a table"
	}
	return literal
}

// inlineTables writes a parsed list of tables on one line, which the TOML library does not.
func inlineTables[V any](value V) (text string, ok bool) {
	list := reflect.ValueOf(value)
	if list.Kind() != reflect.Slice {
		return "", false
	}
	var tables []string
	for _, item := range list.Seq2() {
		table, ok := reflect.TypeAssert[map[string]any](item)
		if !ok {
			return "", false
		}
		var pairs []string
		for _, key := range slices.Sorted(maps.Keys(table)) {
			pairs = append(pairs, key+" = "+Literal(table[key]))
		}
		tables = append(tables, "{ "+strings.Join(pairs, ", ")+" }")
	}
	return "[" + strings.Join(tables, ", ") + "]", true
}

// Literal returns the field's value as TOML writes it; for a component, its name.
func (f Field) Literal() string {
	if !f.IsComponent() {
		return Literal(f.Value.Interface())
	}
	if c, ok := reflect.TypeAssert[Component](f.Value); ok {
		return Literal(c.Name())
	}
	return ""
}

// Literals returns the Literal of each key of config.
func Literals[C any](config C) map[string]string {
	literals := map[string]string{}
	for _, f := range Fields("", config) {
		literals[f.Key] = f.Literal()
	}
	return literals
}

// Tables lists the tables of fields, the top level first.
func Tables(fields []Field) []string {
	tables := []string{""}
	for _, f := range fields {
		if !slices.Contains(tables, f.Table()) {
			tables = append(tables, f.Table())
		}
	}
	return tables
}

// Encode writes fields as a TOML file, each table once. line gives the text of one assignment.
func Encode(fields []Field, line func(Field) string) string {
	var text strings.Builder
	for _, table := range Tables(fields) {
		if table != "" {
			fmt.Fprintf(&text, "\n[%s]\n", table)
		}
		for _, f := range fields {
			if f.Table() == table {
				text.WriteString(line(f) + "\n")
			}
		}
	}
	return text.String()
}

// Encoded returns the fields of a text that Encode wrote, without the config's types or tags. It returns none if the
// text is not valid TOML.
func Encoded(text string) (fields []Field) {
	var top map[string]any
	meta, _ := toml.Decode(text, &top)
	for _, key := range meta.Keys() {
		table := top
		for _, name := range key[:len(key)-1] {
			table, _ = table[name].(map[string]any)
		}
		value := reflect.ValueOf(table[key[len(key)-1]])
		if value.IsValid() && value.Kind() != reflect.Map {
			fields = append(fields, Field{Key: key.String(), Value: value})
		}
	}
	return fields
}

// Changed lists the fields of after whose values are not those of before.
func Changed[C any](before, after C) []Field {
	was := Literals(before)
	return slices.DeleteFunc(Fields("", after), func(f Field) bool { return was[f.Key] == f.Literal() })
}

// Assignment returns the line "name = value".
func (f Field) Assignment() string { return f.Name() + " = " + f.Literal() }
