package experiments

import (
	"errors"
	"io/fs"

	"gorgonia.org/tensor"

	"github.com/reef/reef/experiments/report"
	"github.com/reef/reef/internal/dense"
	"github.com/reef/reef/internal/disk"
	"github.com/reef/reef/internal/quality"
	"github.com/reef/reef/internal/stream"
)

// storeNeighbours keeps some sampled images with their nearest training images, so that the report needs no data.
func (e *Experiment) storeNeighbours() error {
	sampler, ok := e.Model.(Sampler)
	if !ok || e.Space.Image == nil || e.Dir == "" && e.ranks() == nil {
		return nil
	}
	samples, err := jury{Run: e.Run}.checked(sampler.Sample(shownPairs, stream.Named(e.Config.Seed, "pictures")))
	if err != nil {
		return nil //nolint:nilerr // the report meets the same failure, and tells of it
	}
	nearestOf := func(rows *tensor.Dense) *tensor.Dense {
		nearest, _ := quality.Nearest(samples, rows)
		return dense.Take(rows, nearest)
	}
	// Each rank puts its own nearest forward.
	own, ranks := nearestOf(e.Data.Train), e.ranks()
	all := dense.New(own.Dtype(), ranks.Size()*shownPairs, dense.Width(own))
	dense.Copy(dense.Strip(all, ranks.Rank()*shownPairs, dense.Rows(all)), own)
	if err := ranks.Sum(all); err != nil || e.Dir == "" {
		return err
	}
	return disk.Archive{Tensors: map[string]*tensor.Dense{"samples": samples, "nearest": nearestOf(all)}}.Write(e.path(neighboursFile), "")
}

func (r *Run) neighbourFigures() ([]report.Figure, error) {
	archive, err := disk.ReadArchive(r.path(neighboursFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	drawing, err := r.DrawPairs("samples", archive.Tensors["samples"], "nearest", archive.Tensors["nearest"])
	return []report.Figure{{
		Name: "neighbours", Title: "Nearest training images", Drawing: drawing,
		Caption: "Each sample has its nearest training image on its right. Twins would mean that the model copies.",
	}}, err
}
