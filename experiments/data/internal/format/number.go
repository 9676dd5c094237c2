package format

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/settings"
)

var (
	missing = []string{"", "NA", "na", "N/A", "n/a", "#N/A", "NaN", "nan", "NAN", "NULL", "null", "None", "?", "-", "."}
	// grouped matches 1,234 and 1.234, where the mark may also separate thousands.
	grouped = regexp.MustCompile(`^[-+]?[1-9]\d{0,2}[.,]\d{3}$`)
)

// IsMissing reports whether a cell is one of the usual spellings of a gap.
func IsMissing(cell string) bool { return slices.Contains(missing, cell) }

func isNumber(cell string) bool {
	_, err := parseNumber(cell)
	return !IsMissing(cell) && !errors.Is(err, strconv.ErrSyntax)
}

// Number returns the value of a cell, if it holds a number.
func Number(cell string) (v float64, ok bool) {
	v, _ = parseNumber(cell)
	return v, isNumber(cell)
}

func isText(cell string) bool { return !IsMissing(cell) && !isNumber(cell) }

// parseNumber takes either decimal mark, and the typographic minus.
func parseNumber(cell string) (float64, error) {
	if strings.Contains(cell, "_") { // Go would take 1_0 for 10
		return 0, strconv.ErrSyntax
	}
	return strconv.ParseFloat(strings.Replace(strings.Replace(cell, ",", ".", 1), "−", "-", 1), 64)
}

var powersOfTen = [...]float64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14}

// plainDecimal reads a number such as -12.345 from the start of text, faster than strconv, and returns
// its length: 0 if there is none. With up to 15 digits, both they and the power of ten are exact, so their
// quotient is correctly rounded.
func plainDecimal[Text string | []byte](text Text) (v float64, n int) {
	if len(text) == 0 {
		return 0, 0
	}
	sign := 0
	if text[0] == '-' {
		sign = 1
	}
	digits, places := int64(0), 0
	for n = sign; n < len(text) && text[n]-'0' <= 9; n++ {
		digits = 10*digits + int64(text[n]-'0')
	}
	whole := n - sign
	if n < len(text) && text[n] == '.' {
		for n++; n < len(text) && text[n]-'0' <= 9; n, places = n+1, places+1 {
			digits = 10*digits + int64(text[n]-'0')
		}
	}
	if whole == 0 || whole+places > 15 {
		return 0, 0
	}
	return float64(1-2*sign) * float64(digits) / powersOfTen[places], n
}

var decimalMarks = map[string]byte{"point": '.', "comma": ','}

// A numberReader parses the cells of a table, which must keep to one decimal mark.
type numberReader struct {
	mark     string // "auto", "point" or "comma"
	european bool   // cells are separated by semicolons, so a point is as doubtful as a comma

	seen     byte   // the mark, once a cell has shown it
	doubtful string // the first cell with it, while all such cells could be thousands
	line     int    // of that cell
}

func (n *numberReader) parse(cell string, line int) (float64, error) {
	v, length := plainDecimal(cell)
	if length > 0 && length == len(cell) && n.takesPoints() {
		return v, nil
	}
	v, err := parseNumber(cell)
	switch {
	case (err != nil || !dense.Finite(v)) && IsMissing(cell):
		return 0, fmt.Errorf("the value is missing (%q)", cell)
	case errors.Is(err, strconv.ErrSyntax):
		return 0, fmt.Errorf("%.40q is not a number", cell)
	case !dense.Finite(v):
		return 0, fmt.Errorf("%.40q is not finite", cell)
	}
	var mark byte
	switch {
	case strings.IndexByte(cell, '.') >= 0:
		mark = '.'
	case strings.IndexByte(cell, ',') >= 0:
		mark = ','
	default:
		return v, nil
	}
	if n.seen == 0 {
		n.seen = cmp.Or(decimalMarks[n.mark], mark)
		if n.mark == "auto" && (mark == ',' || n.european) {
			n.doubtful, n.line = cell, line
		}
	}
	if mark != n.seen {
		return 0, fmt.Errorf("%q does not use the table's decimal mark %q (write numbers without thousands separators)", cell, n.seen)
	}
	if n.doubtful != "" && !grouped.MatchString(cell) {
		n.doubtful = ""
	}
	return v, nil
}

// takesPoints reports whether a decimal point needs no more thought.
func (n *numberReader) takesPoints() bool { return n.seen == '.' && n.doubtful == "" }

// checkMark refuses a table in which the mark could as well separate thousands.
func (n *numberReader) checkMark() error {
	if n.doubtful == "" {
		return nil
	}
	mark := "point"
	if n.seen == ',' {
		mark = "comma"
	}
	return settings.Errorf("data.decimal", "line %d: in %s the mark could be decimal or separate thousands; if it is decimal set %q, and otherwise save the numbers without it",
		n.line, n.doubtful, mark)
}
