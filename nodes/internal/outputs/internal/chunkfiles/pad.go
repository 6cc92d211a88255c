package chunkfiles

import (
	"context"

	"github.com/arrayfs/arrayfs/internal/data/shapes"
	"github.com/arrayfs/arrayfs/internal/storage/codec"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/nodes/internal/outputs"
	"github.com/arrayfs/arrayfs/tiles"
)

// Extend returns a in a larger shape, with the item fill beyond its own.
func Extend(a *tiles.Array, shape []int64, fill []byte) (*tiles.Array, error) {
	size := int64(a.Type().Size)
	if _, ok := shapes.ProductUpTo(outputs.MaxFileSize/size, shape...); !ok {
		return nil, outputs.TooLarge()
	}
	whole, err := tiles.Plain(pad(a.Bytes(), a.Shape(), shape, size, fill), a.Type(), shape)
	if err != nil {
		return nil, err
	}
	return whole.Like(a, a.Axes()).WithChunks(a.Chunks())
}

// pad returns a chunk of the full shape, which has fill, or else zeros, where the array has ended.
func pad(items source.Source, shape, full []int64, itemSize int64, fill []byte) source.Source {
	if items.Size() == 0 {
		shape, full = []int64{0}, []int64{shapes.Product(full)}
	}
	last := len(shape) - 1
	for last >= 0 && shape[last] == full[last] {
		last--
	}
	if last < 0 {
		return items
	}
	inner := shapes.Product(shape[last+1:]) * itemSize
	p := &padded{items, fill, shape[:last], full[:last], shape[last] * inner, full[last] * inner}
	if shapes.Product(p.fullRows) == 1 && fill == nil {
		return source.Concat(items.Name(), items, source.Zeros(p.fullRow-p.row))
	}
	return p
}

// padded is a chunk as rows: the runs of bytes that lie together in both shapes.
type padded struct {
	items source.Source
	fill  []byte
	// rows and fullRows are the axes that count rows, and row and fullRow a row's bytes.
	rows, fullRows []int64
	row, fullRow   int64
}

func (p *padded) Name() string          { return p.items.Name() }
func (p *padded) Size() int64           { return shapes.Product(p.fullRows) * p.fullRow }
func (p *padded) Traits() source.Traits { return source.TraitsOf(p.items) }

func (p *padded) ReadAt(ctx context.Context, b []byte, off int64) (int, error) {
	return source.ReadVia(b, off, p.Size(), func(b []byte, off int64) error {
		if p.fill == nil {
			clear(b)
		} else {
			codec.Repeat(b[copy(b, p.fill[off%int64(len(p.fill)):]):], p.fill)
		}
		from, _ := p.locate(off)
		to, _ := p.locate(off + int64(len(b)))
		if from == to {
			return nil
		}
		return source.View(ctx, p.items, from, to-from, func(items []byte) error {
			for at := int64(0); len(items) > 0; at += p.fullRow - (off+at)%p.fullRow {
				_, run := p.locate(off + at)
				items = items[copy(b[at:], items[:min(run, int64(len(items)))]):]
			}
			return nil
		})
	})
}

// locate returns how many bytes of items come before an offset, and how many of its row follow it.
func (p *padded) locate(off int64) (before, run int64) {
	if off == p.Size() {
		return p.items.Size(), 0
	}
	step, fullStep := p.items.Size(), p.Size()
	for axis, n := range p.rows {
		step, fullStep = step/n, fullStep/p.fullRows[axis]
		if off/fullStep >= n {
			return before + n*step, 0
		}
		before, off = before+off/fullStep*step, off%fullStep
	}
	return before + min(off, p.row), max(p.row-off, 0)
}
