package experiments

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/reef/reef/experiments/report"
	"github.com/reef/reef/graph"
	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/disk"
	"github.com/reef/reef/internal/site"
)

// WriteReport rebuilds report.html, samples.png and the plots of a stored run.
func (r *Run) WriteReport() error {
	unlock, err := disk.Lock(r.Dir)
	if err != nil {
		return err
	}
	defer unlock()
	return r.writeReport(r.Summary.Status != Diverged)
}

// writeReport leaves out the pictures of the model unless its parameters are sound.
func (r *Run) writeReport(sound bool) (err error) {
	defer site.Recover(&err)
	log, err := ReadLog(r.Dir)
	if err != nil {
		return err
	}
	about, err := disk.ReadJSON[record](r.path(recordFile))
	if err != nil {
		return err
	}
	c, weights := r.Config, 0
	for _, p := range graph.Trainable(r.Model.Params()) {
		weights += dense.Size(p.Value.Shape())
	}
	page := report.Page{
		Title: folderName(r.Dir), Status: string(r.Summary.Status), Notice: cmp.Or(r.Summary.Error, r.Summary.Warning), Facts: r.Summary.Facts(), Config: c.TOML(),
		Subtitle: fmt.Sprintf("%s with %d parameters on %s, trained by %s", c.Model.Name(), weights, c.dataName(), c.Train.Method.Name()),
		Footer:   fmt.Sprintf("Begun %s with reef %s. SHA-256 of the data: %s.", about.Created.Format("2006-01-02 15:04 MST"), about.Build, about.DataHash),
	}
	if c.Train.Method.Stochastic() {
		page.Subtitle += fmt.Sprintf(" on %s batches of %d", c.Selection.Name(), c.Train.Batch)
	}
	if sound {
		if page.Figures, err = r.modelFigures(); errors.Is(err, disk.ErrWrite) {
			return err
		} else if err != nil { // no picture is worth a trained run
			page.Notice = strings.TrimSpace(page.Notice + "\nThe model could not be drawn: " + err.Error())
		}
	}
	page.Figures = append(page.Figures, snapshotFigures(r.Dir, "progress", "The end of training")...)
	page.Figures = append(page.Figures, curveFigures([]curveGroup{{logs: [][]LogRow{log}}})...)
	return page.Write(r.Dir)
}

func folderName(dir string) string {
	absolute, _ := filepath.Abs(dir)
	return filepath.Base(cmp.Or(absolute, dir))
}

func (c Config) dataName() string {
	if c.Data.Path != "" {
		return filepath.Base(c.Data.Path)
	}
	return cmp.Or(c.Data.Name, "rows in memory")
}

// modelFigures also writes samples.png.
func (r *Run) modelFigures() (figures []report.Figure, err error) {
	defer site.Recover(&err)
	const shownImages, shownPoints = 100, 1000
	if _, ok := r.Model.(Sampler); ok {
		n, caption := shownPoints, "Samples from the model, with training rows."
		if r.Space.Image != nil {
			n, caption = shownImages, "Drawn at random from the model."
		}
		samples, err := r.shownSamples(n)
		if err != nil {
			return nil, err
		}
		drawing, err := r.Draw(samples)
		if err == nil {
			err = disk.Write(r.path(samplesFile), func(w io.Writer) error { return drawing.Encode(w, "png") })
		}
		if err != nil {
			return nil, err
		}
		figures = append(figures, report.Figure{Name: "samples", Title: "Samples", Caption: caption, Drawing: drawing})
	}
	if r.Space.Image != nil {
		known := r.grid(r.Space.Transform.Invert(dense.Spread(r.preview, shownImages)))
		figures = append(figures, report.Figure{Name: "data", Title: "Data", Caption: "Training rows, as the model sees them.", Drawing: known})
	}
	if p, ok := r.Model.(Projector); ok && r.Space.Transform.Width() > 1 {
		drawing, err := r.contours(p)
		if err != nil {
			return nil, err
		}
		figures = append(figures, report.Figure{
			Name: "density", Title: "Density", Drawing: drawing,
			Caption: "The model's exact marginal in this plane, over training rows. The contours hold 25, 50, 75 and 95% of the mass in view.",
		})
	}
	more, err := r.neighbourFigures()
	if i, ok := r.Model.(Illustrator); ok && err == nil {
		figures = append(figures, more...)
		more, err = i.Figures(r, r.preview)
	}
	if err != nil {
		return nil, err
	}
	return append(figures, more...), nil
}

// Facts lists the metrics, test first, and then the cost, as text.
func (s Summary) Facts() (facts []report.Fact) {
	for _, name := range metricOrder(sortedKeys(s.Metrics)) {
		digits := 5
		if name == orthogonalityError || strings.HasSuffix(name, "_se") {
			digits = 2
		} else if size := math.Abs(s.Metrics[name]); size >= 1e4 && size < 1e12 { // such as a BIC, of which the units count
			digits = int(math.Log10(size)) + 2
		}
		facts = append(facts, report.Fact{Name: name, Value: strconv.FormatFloat(s.Metrics[name], 'g', digits, 64)})
	}
	facts = append(facts, report.Fact{Name: "steps", Value: strconv.Itoa(s.Steps)})
	if s.BestStep > 0 {
		facts = append(facts, report.Fact{Name: "best_step", Value: strconv.Itoa(s.BestStep)})
	}
	return append(facts,
		report.Fact{Name: "train_seconds", Value: fmt.Sprintf("%.2f", s.TrainSeconds)},
		report.Fact{Name: "selection_seconds", Value: fmt.Sprintf("%.2f", s.SelectionSeconds)})
}

// metricOrder sorts names by their part: test, validation, train, and then the rest.
func metricOrder(names []string) []string {
	rank := func(name string) int {
		part, _, _ := strings.Cut(name, "_")
		return slices.Index([]string{"train", "validation", "test"}, part)
	}
	slices.SortStableFunc(names, func(a, b string) int { return rank(b) - rank(a) })
	return names
}
