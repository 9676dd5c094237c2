package settings

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A Source is a list of assignments to dotted keys. If a key is assigned several times, the last assignment wins.
type Source struct {
	Path    string // of the file
	entries []Entry
}

const maxFileSize = 1 << 20

// Read parses a TOML file. If it sets the key "extends", that file's assignments come first.
func Read(path string) (*Source, error) { return read(path, 0) }

func read(path string, depth int) (*Source, error) {
	text, err := readText(path)
	if err != nil {
		return nil, &Error{Place: path, Err: err}
	}
	s, err := Parse(text, path)
	if mistake, ok := errors.AsType[*Error](err); ok && slices.Contains([]string{".csv", ".tsv", ".npy"}, filepath.Ext(path)) {
		mistake.Err = fmt.Errorf("%w; for a data file, \"reef init KIND FILE\" writes an experiment", mistake.Err)
	}
	if err != nil {
		return nil, err
	}
	extends := s.Take("extends")
	if len(extends) == 0 {
		return s, nil
	}
	var name string
	if err := extends[0].decode(Field{Value: reflect.ValueOf(&name).Elem()}); err != nil {
		return nil, err
	}
	if err := extends[0].checkPath(name); err != nil {
		return nil, err
	}
	if depth == 20 {
		return nil, extends[0].Errorf("the files extend each other in a circle; break it")
	}
	if !filepath.IsAbs(name) {
		name = filepath.Join(filepath.Dir(path), name)
	}
	base, err := read(name, depth+1)
	if e, ok := errors.AsType[*Error](err); ok && e.Place == name {
		return nil, extends[0].Errorf("%w", err)
	} else if err != nil {
		return nil, err
	}
	return &Source{Path: path, entries: append(base.entries, s.entries...)}, nil
}

// Parse reads text as if it stood in the file at path.
func Parse(text, path string) (*Source, error) {
	entries, err := parse(text, filepath.Dir(path), func(line int) string { return fmt.Sprintf("%s:%d", path, line) })
	return &Source{Path: path, entries: entries}, err
}

func readText(path string) (string, error) {
	file, err := os.Open(path)
	var text []byte
	if err == nil {
		defer file.Close()
		text, err = io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxFileSize+1))
	}
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return "", fmt.Errorf("%w; give the path of an experiment's TOML file", failure.Err)
	}
	if len(text) > maxFileSize {
		return "", errors.New("the file is over 1 MB; give the path of an experiment's TOML file")
	}
	return string(text), err
}

const backslashHint = `in double quotes a backslash starts an escape, so write a Windows path in single quotes, as 'C:\data\rows.csv', or with /`

func parse(text, dir string, place func(line int) string) ([]Entry, error) {
	var top map[string]toml.Primitive
	meta, err := toml.Decode(text, &top)
	if failure, ok := errors.AsType[toml.ParseError](err); ok {
		message := failure.Message
		if strings.Contains(message, "escape") || strings.Contains(message, "hexadecimal digits after") {
			message += "; " + backslashHint
		}
		return nil, &Error{Place: place(failure.Position.Line), Key: failure.LastKey, Err: fmt.Errorf("this is not valid TOML: %s", message)}
	}
	if err != nil {
		return nil, &Error{Place: place(1), Err: err}
	}
	return flatten(Entry{dir: dir, meta: &meta}, top, place), nil
}

// flatten lists the values under a table, in the order of the file.
func flatten(parent Entry, table map[string]toml.Primitive, place func(line int) string) (entries []Entry) {
	children := make([]Entry, 0, len(table))
	for name, value := range table {
		children = append(children, Entry{Key: strings.TrimPrefix(parent.Key+"."+name, "."), dir: parent.dir, meta: parent.meta, value: value})
	}
	slices.SortFunc(children, func(a, b Entry) int {
		order := a.position().Start - b.position().Start
		if order != 0 {
			return order
		}
		return strings.Compare(a.Key, b.Key)
	})
	for _, e := range children {
		var inner map[string]toml.Primitive
		if _, isTable := e.raw().(map[string]any); isTable && e.meta.PrimitiveDecode(e.value, &inner) == nil {
			entries = append(entries, flatten(e, inner, place)...)
		} else {
			e.Place = place(e.position().Line)
			entries = append(entries, e)
		}
	}
	return entries
}

// Lookup returns the last assignment to key.
func (s *Source) Lookup(key string) (Entry, bool) {
	for _, e := range slices.Backward(s.entries) {
		if e.Key == key {
			return e, true
		}
	}
	return Entry{}, false
}

// Take removes and returns the assignments to key, or to anything under it.
func (s *Source) Take(key string) (taken []Entry) {
	under := func(e Entry) bool { return e.Key == key || strings.HasPrefix(e.Key, key+".") }
	for _, e := range s.entries {
		if under(e) {
			taken = append(taken, e)
		}
	}
	s.entries = slices.DeleteFunc(s.entries, under)
	return taken
}

// With returns a copy of s with more assignments. They override the file's, but not those of the command line.
func (s *Source) With(more ...Entry) *Source {
	at := slices.IndexFunc(s.entries, Entry.Overrides)
	if at < 0 {
		at = len(s.entries)
	}
	return &Source{Path: s.Path, entries: slices.Concat(s.entries[:at], more, s.entries[at:])}
}

// Locate fills in the place of an Error that lacks one: where its key was set, or else the file.
func (s *Source) Locate(err error) error {
	if e, ok := errors.AsType[*Error](err); ok && e.Place == "" {
		located := *e
		if entry, ok := s.Lookup(e.Key); ok {
			located.Place = entry.Place
		} else {
			located.Place = s.Path
		}
		return &located
	}
	return err
}
