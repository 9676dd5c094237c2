package settings

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
)

// Literal returns a value as TOML writes it.
func Literal[V any](value V) string {
	if v := reflect.ValueOf(value); v.Kind() == reflect.Slice && v.Len() == 0 {
		return "[]"
	}
	text, err := toml.Marshal(map[string]V{"v": value})
	literal, ok := strings.CutPrefix(strings.TrimSpace(string(text)), "v = ")
	if err != nil || !ok {
		return "a table"
	}
	return literal
}

// Literal returns the field's value as TOML writes it; for a component, its name.
func (f Field) Literal() string {
	if c, ok := reflect.TypeAssert[Component](f.Value); ok && f.IsComponent() {
		return Literal(c.Name())
	} else if f.IsComponent() {
		return ""
	}
	return Literal(f.Value.Interface())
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

// Assignment returns the line "name = value".
func (f Field) Assignment() string { return f.Name() + " = " + f.Literal() }
