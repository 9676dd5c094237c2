package settings

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"unicode"

	"github.com/BurntSushi/toml"
)

// Decode overwrites the fields of config that s assigns to, choosing components from registry.
func Decode[C any](s *Source, config *C, registry []Component) error {
	return s.decode("", reflect.ValueOf(config), registry)
}

func (s *Source) decode(table string, config reflect.Value, registry []Component) error {
	for _, f := range ownFields(table, config, "") {
		var err error
		if f.IsComponent() {
			err = s.decodeComponent(f, registry)
		} else if e, ok := s.Lookup(f.Key); ok {
			err = e.decode(f)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Options lists the components of registry that a field of the given interface type can hold.
func Options(registry []Component, field reflect.Type) (options []Component) {
	for _, c := range registry {
		if c != nil && reflect.TypeOf(c).Implements(field) {
			options = append(options, c)
		}
	}
	return options
}

// Names lists the components' names.
func Names(components []Component) (names []string) {
	for _, c := range components {
		names = append(names, c.Name())
	}
	return names
}

// Choose returns the last of options that key names, or nil if the key is not set.
func (s *Source) Choose(key string, options []Component) (Component, error) {
	e, ok := s.Lookup(key)
	if !ok {
		return nil, nil
	}
	var name string
	if err := e.decode(Field{Value: reflect.ValueOf(&name).Elem()}); err != nil {
		return nil, err
	}
	for _, c := range slices.Backward(options) {
		if c.Name() == name {
			return c, nil
		}
	}
	return nil, e.Errorf("%w", unknownChoice(name, Names(options)))
}

// decodeComponent chooses the component of field f and decodes its keys. It works on a copy, so that the registry keeps
// its defaults.
func (s *Source) decodeComponent(f Field, registry []Component) error {
	current, _ := reflect.TypeAssert[Component](f.Value)
	chosen, err := s.Choose(f.Key, Options(registry, f.Value.Type()))
	if err != nil {
		return err
	}
	if chosen != nil && (current == nil || chosen.Name() != current.Name()) {
		current = chosen
	}
	if current == nil {
		return nil
	}
	original := reflect.ValueOf(current)
	pointer := reflect.New(reflect.Indirect(original).Type())
	pointer.Elem().Set(reflect.Indirect(original))
	if err := s.decode(f.Table(), pointer, registry); err != nil {
		return err
	}
	if original.Kind() != reflect.Pointer {
		pointer = pointer.Elem()
	}
	f.Value.Set(pointer)
	return nil
}

func (e Entry) decode(f Field) error {
	fresh, decode := reflect.New(f.Value.Type()).Elem(), e.decodeValue
	if e.typed != nil {
		decode = e.decodeTyped
	}
	if err := decode(fresh); err != nil {
		if failure, ok := errors.AsType[toml.ParseError](err); ok { // an error from the type's own unmarshaler
			return e.Errorf("%s", failure.Message)
		}
		return e.Errorf("want %s, not %s", describe(f.Value.Type()), e.Literal())
	}
	f.Value.Set(fresh)
	if !f.Has("path") || f.Value.String() == "" {
		return nil
	}
	path := f.Value.String()
	if err := e.checkPath(path); err != nil || filepath.IsAbs(path) {
		return err
	}
	path, err := filepath.Abs(filepath.Join(e.dir, path))
	if err != nil {
		return e.Errorf("%w", err)
	}
	f.Value.SetString(path)
	return nil
}

func (e Entry) decodeValue(into reflect.Value) error {
	err := e.meta.PrimitiveDecode(e.value, into.Addr().Interface())
	if into.Kind() == reflect.String {
		into.SetString(unescapeBytes(into.String()))
	}
	return err
}

// checkPath catches a path such as "C:\new\t.csv", which is valid TOML for a line break and a tab.
func (e Entry) checkPath(path string) error {
	_, err := os.Stat(filepath.Join(e.dir, path))
	if err != nil && !strings.HasPrefix(path, "/") && strings.ContainsFunc(path, unicode.IsControl) {
		return e.Errorf("the path %q has a control character; %s", path, backslashHint)
	}
	return nil
}

func describe(t reflect.Type) string {
	zero := reflect.Zero(t)
	switch {
	case t.Kind() == reflect.Slice:
		return "a list in brackets, each item " + describe(t.Elem())
	case t.Kind() == reflect.Bool:
		return "true or false"
	case t.Kind() == reflect.String:
		return "a string"
	case zero.CanFloat():
		return "a number"
	case zero.CanInt(), zero.CanUint():
		return "a whole number"
	}
	return "a number or a string"
}

// Leftovers checks the assignments in s that match no key of config. One that belongs to a component that could have
// been chosen, but was not, gives a warning. Any other is an Error.
func Leftovers[C any](s *Source, config C, registry []Component) (warnings []string, err error) {
	var valid []string
	ignoredBy := map[string]Field{}
	for _, f := range Fields("", config) {
		valid = append(valid, f.Key)
		if !f.IsComponent() {
			continue
		}
		for _, option := range Options(registry, f.Value.Type()) {
			for _, other := range Fields(f.Table(), option) {
				ignoredBy[other.Key] = f
			}
		}
	}
	for _, e := range s.entries {
		if slices.Contains(valid, e.Key) {
			continue
		}
		chooser, ok := ignoredBy[e.Key]
		if !ok {
			return nil, e.Errorf("%w", unknownKey(e.Key, valid))
		}
		warnings = append(warnings, e.Errorf("ignored, because %s is %s", chooser.Key, chooser.Literal()).Error())
	}
	return warnings, nil
}

// otherNames maps the names that other frameworks use to reef's keys.
var otherNames = map[string]string{"lr": "train.rate", "learning_rate": "train.rate", "optimizer": "train.method", "optimiser": "train.method", "batch_size": "train.batch"}

func unknownKey(key string, valid []string) error {
	last := func(key string) string { return Field{Key: key}.Name() }
	key = cmp.Or(otherNames[last(key)], key)
	// The right name in the wrong table counts as nearer than most typing errors.
	distance := func(candidate string) int {
		if strings.HasPrefix(candidate, key+".") {
			return 0
		}
		return min(editDistance(key, candidate), 1+2*editDistance(last(key), last(candidate)))
	}
	nearest := slices.MinFunc(valid, func(a, b string) int { return distance(a) - distance(b) })
	return fmt.Errorf("unknown key; the nearest is %s, and \"reef list\" shows all", nearest)
}

// editDistance counts the insertions, deletions and changes that turn a into b.
func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
