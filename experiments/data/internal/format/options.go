package format

import "image"

// Options says how to read a file. Format and Decimal must be set.
type Options struct {
	Format string // one of Names
	Stream bool   // refuse what cannot be read a part at a time
	Like   Like

	// Text tables.
	Delimiter string // "" finds it
	Decimal   string // "auto", "point" or "comma"
	Header    Header
	Skip      int  // lines at the top
	EveryRow  bool // refuse a row of empty cells, which is otherwise passed over

	// Files of several arrays. Either name may be "".
	Variable, Label string

	// Image files. A zero size changes nothing.
	Crop, Resize image.Point
	Grey         bool

	// Members, if set, is what the names of the data files in a tar archive contain. Otherwise its images are read.
	Members string
}

// Header says whether a table's first row holds the names of its columns.
type Header int

// The values of Header.
const (
	DetectHeader Header = iota
	WithHeader
	WithoutHeader
)

// Like describes the earlier rows that a file must fit, for the formats that leave something open.
// The zero value stands for no earlier rows.
type Like struct {
	Width     int
	Channels  int  // of images, or 0
	ZeroBased bool // the indices of LIBSVM
}
