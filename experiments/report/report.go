// Package report draws pictures and plots, and lays them out as one HTML page that works offline.
package report

import (
	"bytes"
	_ "embed"
	"encoding/base64"
	"html/template"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/reef/reef/internal/disk"
)

// A Page is the report of a run or a sweep. All its text is shown as text.
type Page struct {
	Title, Subtitle string
	Status          string
	Notice          string // shown at the top, as a warning
	Facts           []Fact
	Table           Table
	Figures         []Figure
	Config          string
	Footer          string
}

// A Fact is a headline figure.
type Fact struct{ Name, Value string }

// A Table has text in its first Labels columns, and numbers in the rest.
type Table struct {
	Caption string
	Header  []string
	Labels  int
	Rows    [][]string
}

// A Figure is a picture or a plot. Grid, Curves, Plane and Histogram make what it shows.
type Figure struct {
	Name           string // of its files, without an extension
	Title, Caption string
	Drawing        Drawing
}

// A Drawing can be saved in one format or more.
type Drawing interface {
	// Formats lists file extensions, such as "svg". A page shows the first.
	Formats() []string
	// Encode writes the drawing as "png", or in one of its Formats.
	Encode(w io.Writer, format string) error
}

//go:embed page.html
var pageSource string

var pageTemplate = template.Must(template.New("page").Parse(pageSource))

// Write saves the page as report.html in dir, and each figure under dir/plots.
func (p Page) Write(dir string) error {
	type shown struct {
		Figure
		Source template.URL
		Pixels bool
	}
	var figures []shown
	for _, f := range p.Figures {
		first, err := f.save(filepath.Join(dir, "plots"))
		if err != nil {
			return err
		}
		pixels, kind := f.Drawing.Formats()[0] == "png", "svg+xml"
		if pixels {
			kind = "png"
		}
		figures = append(figures, shown{f, template.URL("data:image/" + kind + ";base64," + base64.StdEncoding.EncodeToString(first)), pixels})
	}
	return disk.Write(filepath.Join(dir, "report.html"), func(w io.Writer) error {
		return pageTemplate.Execute(w, struct {
			Page
			Shown  []shown
			Tables []string
		}{p, figures, strings.Split(strings.TrimSpace(p.Config), "\n\n")})
	})
}

// save writes the figure in each of its formats, and returns the first.
func (f Figure) save(dir string) (first []byte, err error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, disk.WriteError(dir, err)
	}
	for _, format := range f.Drawing.Formats() {
		var encoded bytes.Buffer
		if err := f.Drawing.Encode(&encoded, format); err != nil {
			return nil, err
		}
		if err := disk.WriteBytes(filepath.Join(dir, f.Name+"."+format), encoded.Bytes()); err != nil {
			return nil, err
		}
		if first == nil {
			first = encoded.Bytes()
		}
	}
	return first, nil
}
