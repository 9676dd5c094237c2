package settings

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/BurntSushi/toml"
)

// An Entry is one assignment, and where it was made.
type Entry struct {
	Key   string
	Place string
	dir   string // the folder that a relative path starts from
	meta  *toml.MetaData
	value toml.Primitive
	typed *string // the value as it stood on the command line, or nil
}

// refusal is a type that always fails to decode. position needs it, because the TOML library gives a key's position
// only in an error.
type refusal struct{}

func (*refusal) UnmarshalTOML(any) error { return errors.ErrUnsupported }

func (e Entry) position() toml.Position {
	failure, _ := errors.AsType[toml.ParseError](e.meta.PrimitiveDecode(e.value, new(refusal)))
	return failure.Position
}

func (e Entry) raw() (value any) {
	_ = e.meta.PrimitiveDecode(e.value, &value) // every value fits
	return value
}

// Overrides reports whether the assignment was made on the command line.
func (e Entry) Overrides() bool { return e.Place == commandLine }

// Literal returns the value as TOML writes it.
func (e Entry) Literal() string { return Literal(e.raw()) }

// Text is Literal without the quotes of a string.
func (e Entry) Text() string {
	if text, ok := e.raw().(string); ok {
		return text
	}
	return e.Literal()
}

// Items returns, if the value is a list, an assignment to key for each item.
func (e Entry) Items(key string) (items []Entry, isList bool) {
	if e.typed != nil {
		texts, isList := splitList(*e.typed)
		e.Key = key
		for _, text := range texts {
			items = append(items, e.withTyped(text))
		}
		return items, isList
	}
	var values []toml.Primitive
	if reflect.ValueOf(e.raw()).Kind() != reflect.Slice || e.meta.PrimitiveDecode(e.value, &values) != nil {
		return nil, false
	}
	for _, value := range values {
		item := e
		item.Key, item.value = key, value
		items = append(items, item)
	}
	return items, true
}

// Table returns, if the value is a table, its assignments. They count as made where e is.
func (e Entry) Table() (entries []Entry, isTable bool) {
	var table map[string]toml.Primitive
	if _, ok := e.raw().(map[string]any); !ok || e.meta.PrimitiveDecode(e.value, &table) != nil {
		return nil, false
	}
	return flatten(Entry{dir: e.dir, meta: e.meta}, table, func(int) string { return e.Place }), true
}

// Errorf returns an Error about the assignment.
func (e Entry) Errorf(format string, args ...any) error {
	return &Error{e.Place, e.Key, fmt.Errorf(format, args...)}
}
