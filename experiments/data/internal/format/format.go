// Package format reads data files. Each format has one reader, which takes bytes and gives a Sink
// the layout of the file and then its rows.
package format

import (
	"errors"
	"io"
	"regexp"

	"github.com/reef/reef/internal/settings"
)

// A format is one way to store rows.
type format struct {
	name       string // as data.format gives it
	extensions string // a regular expression for the end of a file's name, in lower case
	read       func(in input, o Options, into Sink) error
	streams    bool // it can be read a part at a time
}

// formats lists every reader. The first takes the files that no other claims.
func formats() []format {
	return []format{
		{name: "table", read: readText, streams: true},
		{name: "npy", extensions: `\.npy`, read: readNPY, streams: true},
		{name: "npz", extensions: `\.npz`, read: readNPZ},
		{name: "parquet", extensions: `\.parquet|\.pq`, read: readParquet, streams: true},
		{name: "libsvm", extensions: `\.svm|\.libsvm|\.svmlight`, read: readLIBSVM},
		{name: "mat", extensions: `\.mat`, read: readMAT},
		{name: "idx", extensions: `[-.](idx\d?|idx\d-[a-z]+|ubyte)`, read: readIDX, streams: true},
		{name: "cifar", extensions: `\.bin`, read: readCIFAR, streams: true},
		{name: "bytes", read: readWindows, streams: true},
	}
}

// Auto is the value of Options.Format that leaves the choice to the file's name.
const Auto = "auto"

// Names lists the values of Options.Format.
func Names() []string {
	names := []string{Auto}
	for _, f := range formats() {
		names = append(names, f.name)
	}
	return names
}

// choose returns the format of the given name or, for Auto, the one that claims the file.
func choose(name, file string) (_ format, ok bool) {
	for _, f := range formats() {
		claims := name == Auto && f.extensions != "" && regexp.MustCompile("("+f.extensions+")$").MatchString(file)
		if claims || f.name == name {
			return f, true
		}
	}
	return formats()[0], false
}

// readPlain reads a file that is neither compressed nor an archive.
func readPlain(r io.Reader, file string, o Options, into Sink) error {
	in := newInput(r)
	f, ok := choose(o.Format, file)
	if !ok && looksLikeLIBSVM(in.Reader, o) { // such files often have no extension
		return readLIBSVM(in, o, into)
	}
	if o.Stream && !f.streams {
		return errNoStream(f.name)
	}
	return f.read(in, o, into)
}

// ErrNoRows says that a file is empty, or has only a header.
var ErrNoRows = errors.New("the file has no rows of numbers")

func errNoStream(what string) error {
	return settings.Errorf("data.stream", "%s cannot be read a part at a time; convert it to a table, Parquet or a row-order .npy, or set false", what)
}
