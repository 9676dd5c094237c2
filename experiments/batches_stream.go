package experiments

import (
	"fmt"
	"iter"

	"gorgonia.org/tensor"

	"github.com/reef/reef/selection"
)

// fromStream gives each buffer of rows a selector of its own, for one pass over it. So a batch
// still depends only on its step: to reach another, the epoch is read again up to its buffer.
func (b *Batches) fromStream(e *Experiment, f Feed, some *tensor.Dense, build selectorBuilder) error {
	stream := e.Data.Stream
	if b.PerEpoch = stream.Rows / b.Size; b.keepLast {
		b.PerEpoch = (stream.Rows + b.Size - 1) / b.Size
	}
	perBlock, epoch, index := max(1, stream.Buffer/b.Size), -1, -1
	var block *tensor.Dense
	var selector selection.Selector
	var next func() (*tensor.Dense, error, bool)
	stop := func() {}
	e.closers = append(e.closers, func() { stop() })
	b.source = func(step int) (_ *tensor.Dense, _ selection.Selector, _ int, err error) {
		wanted := step % b.PerEpoch / perBlock
		if step/b.PerEpoch != epoch || wanted < index {
			stop()
			epoch, index = step/b.PerEpoch, -1
			next, stop = iter.Pull2(stream.Epoch(epoch, perBlock*b.Size))
		}
		for ; index < wanted && err == nil; index++ {
			if block, err, _ = next(); err != nil || index+1 < wanted {
				continue
			}
			if block, err = f.encoded(block); err == nil {
				selector, err = build(block, fmt.Sprint("/selection/", epoch, "/", wanted))
			}
		}
		return block, selector, step % b.PerEpoch % perBlock, err
	}
	_, err := build(some, "") // what the selection refuses, it refuses now
	return err
}
