package data

import (
	"errors"
	"fmt"
	"math"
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

func isMissing(cell string) bool { return slices.Contains(missing, cell) }

func isNumber(cell string) bool {
	_, err := parseNumber(cell)
	return !isMissing(cell) && !errors.Is(err, strconv.ErrSyntax)
}

func isText(cell string) bool { return !isMissing(cell) && !isNumber(cell) }

// parseNumber takes either decimal mark, and the typographic minus.
func parseNumber(cell string) (float64, error) {
	if strings.Contains(cell, "_") { // Go would take 1_0 for 10
		return 0, strconv.ErrSyntax
	}
	return strconv.ParseFloat(strings.Replace(strings.Replace(cell, ",", ".", 1), "−", "-", 1), 64)
}

// plainDecimal reads what nearly all cells are, such as -12.345, three times as fast as strconv. With up
// to 15 digits both the digits and the power of ten are exact, so their quotient is correctly rounded.
func plainDecimal(cell string) (v float64, ok bool) {
	cell, negative := strings.CutPrefix(cell, "-")
	digits, point := int64(0), -1
	for i := range len(cell) {
		if d := cell[i] - '0'; d <= 9 {
			digits = 10*digits + int64(d)
		} else if cell[i] != '.' || point >= 0 {
			return 0, false
		} else {
			point = i
		}
	}
	if len(cell) > 15 || cell == "" || cell == "." {
		return 0, false
	}
	if v = float64(digits); point >= 0 {
		v /= math.Pow10(len(cell) - 1 - point)
	}
	if negative {
		v = -v
	}
	return v, true
}

// A numberReader parses the cells of a table, which must keep to one decimal mark.
type numberReader struct {
	mark     string // "auto", "point" or "comma"
	european bool   // cells are separated by semicolons, so a point is as doubtful as a comma

	seen     byte   // the mark, once a cell has shown it
	doubtful string // the first cell with it, while all such cells could be thousands
	line     int    // of that cell
}

func (n *numberReader) parse(cell string, line int) (float64, error) {
	if v, ok := plainDecimal(cell); ok && n.seen == '.' && n.doubtful == "" {
		return v, nil
	}
	v, err := parseNumber(cell)
	switch {
	case (err != nil || !dense.Finite(v)) && isMissing(cell):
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
		if n.seen = map[string]byte{"auto": mark, "point": '.', "comma": ','}[n.mark]; n.mark == "auto" && (mark == ',' || n.european) {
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

// settled refuses a table in which the mark could as well separate thousands.
func (n *numberReader) settled() error {
	if n.doubtful == "" {
		return nil
	}
	return settings.Errorf("data.decimal", "line %d: in %s the mark could be decimal or separate thousands; if it is decimal set %q, and otherwise save the numbers without it",
		n.line, n.doubtful, map[byte]string{'.': "point", ',': "comma"}[n.seen])
}
