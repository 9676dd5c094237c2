// Package settings maps TOML files and command-line overrides onto typed config structs.
//
// A struct's tags describe its keys:
//
//	toml     the key; a struct field is a table, and a dotted key reaches into one
//	help     one line for the reference
//	range    an interval, such as "(0,1]", for a number or each number of a list
//	choices  the words allowed, separated by spaces
//	advanced present on a model's key that "reef init" leaves out while it has its default
//	added    present on a key that the first release lacked; see docs/compatibility.md
//	path     present on a file name, which is relative to where it was written
//
// A tag on a struct field also holds for the keys of its table.
// The keys of an embedded struct stand in the table of the one that embeds it.
// A field of interface type holds a Component. Its key gives the component's
// name, and the component's own keys stand beside it in the same table.
package settings

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/BurntSushi/toml"
)

// A Component is a config struct that a file chooses by name.
type Component interface{ Name() string }

// A Field is one key of a config.
type Field struct {
	Key   string // dotted
	Value reflect.Value
	Tag   reflect.StructTag
}

// IsComponent reports whether the field holds a Component.
func (f Field) IsComponent() bool { return f.Value.Kind() == reflect.Interface }

// Has reports whether the field carries a tag.
func (f Field) Has(tag string) bool {
	_, ok := f.Tag.Lookup(tag)
	return ok
}

// Table returns the table that holds the key: "" at the top.
func (f Field) Table() string { return f.Key[:max(0, strings.LastIndex(f.Key, "."))] }

// Name returns the last part of the key.
func (f Field) Name() string { return f.Key[strings.LastIndex(f.Key, ".")+1:] }

// Fields lists the keys of config, and of the components it holds, under the given table.
func Fields[C any](table string, config C) (all []Field) {
	for _, f := range ownFields(table, reflect.ValueOf(config), "") {
		all = append(all, f)
		if f.IsComponent() {
			all = append(all, Fields(f.Table(), f.Value.Interface())...)
		}
	}
	return all
}

// A choiceLister is a config struct that lists the allowed values of some keys itself, in place of a choices tag,
// because it already has them in a table.
type choiceLister interface{ Choices(key string) []string }

var unmarshaler = reflect.TypeFor[toml.Unmarshaler]()

// ownFields lists the keys of the struct v, without those of the components that it holds.
func ownFields(table string, v reflect.Value, inherited reflect.StructTag) (fields []Field) {
	v = reflect.Indirect(v)
	if v.Kind() != reflect.Struct {
		return nil
	}
	for i := range v.NumField() {
		field := v.Type().Field(i)
		name := field.Tag.Get("toml")
		key := strings.TrimPrefix(table+"."+name, ".")
		tag := field.Tag + " " + inherited
		if lister, ok := reflect.TypeAssert[choiceLister](v); ok && lister.Choices(name) != nil {
			tag += reflect.StructTag(fmt.Sprintf(" choices:%q", strings.Join(lister.Choices(name), " ")))
		}
		switch {
		case field.Anonymous && name == "" && field.IsExported():
			fields = append(fields, ownFields(table, v.Field(i), tag)...)
		case name == "" || name == "-" || !field.IsExported():
		case field.Type.Kind() == reflect.Struct && !reflect.PointerTo(field.Type).Implements(unmarshaler):
			fields = append(fields, ownFields(key, v.Field(i), tag)...)
		default:
			fields = append(fields, Field{key, v.Field(i), tag})
		}
	}
	return fields
}

// An Error is a mistake in the settings.
type Error struct {
	Place string // a file and line, or the command line; may be empty
	Key   string // may be empty
	Err   error
}

// Errorf returns an Error about key.
func Errorf(key, format string, args ...any) error {
	return &Error{Key: key, Err: fmt.Errorf(format, args...)}
}

func (e *Error) Error() string {
	text := e.Err.Error()
	for _, prefix := range []string{e.Key, e.Place} {
		if prefix != "" {
			text = prefix + ": " + text
		}
	}
	return text
}

func (e *Error) Unwrap() error { return e.Err }
