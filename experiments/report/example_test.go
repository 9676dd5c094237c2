package report_test

import (
	"fmt"
	"strings"

	"github.com/reef/reef/experiments/report"
)

func ExampleHistogram() {
	drawing := report.Histogram("length", report.Cloud{Label: "data", X: []float64{1, 2, 2, 3, 5}})
	var svg strings.Builder
	err := drawing.Encode(&svg, "svg")
	fmt.Println(drawing.Formats(), strings.Contains(svg.String(), "sans-serif"), err)
	// Output: [svg pdf] true <nil>
}
