package sampletree

import (
	"context"
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"sync/atomic"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/nodes/internal/outputs/npy"
	"github.com/arrayfs/arrayfs/nodes/internal/samples"
)

// A tooNarrow ends a pass that took numbers of no stored type for a narrower type than they need.
type tooNarrow struct{ needs dtype.Type }

func (e tooNarrow) Error() string { return "the numbers need " + e.needs.String() }

// widths orders the kinds that such numbers widen through.
var widths = []dtype.Kind{dtype.Int, dtype.Uint, dtype.Float}

// array writes FIELD.npy. The first sample gives the type and the shape.
func (c *column) array(ctx context.Context) (source.Source, error) {
	first, err := c.model(ctx)
	if err != nil {
		return nil, err
	}
	items, err := c.items(ctx, first)
	for narrow := (tooNarrow{}); errors.As(err, &narrow); {
		first = &formats.Numbers{Type: narrow.needs, Shape: first.Shape, Inferred: true}
		items, err = c.items(ctx, first)
	}
	if err != nil {
		return nil, err
	}
	return npy.New(first.Type, append([]int64{c.view.Count()}, first.Shape...)).Encode(items), nil
}

// model returns the first sample's numbers. An empty view goes by the first of its set, if it can.
func (c *column) model(ctx context.Context) (*formats.Numbers, error) {
	if c.view.Count() > 0 {
		return c.numbers(ctx, 0)
	}
	if c.view.Describe().Count > 0 {
		f, err := c.get(ctx, 0, samples.Once)
		if fault.IsTransient(err) {
			return nil, err
		}
		if n, err := samples.NumbersOf(ctx, f.Cell); err == nil || fault.IsTransient(err) {
			return n, err
		}
	}
	return &formats.Numbers{Type: dtype.Float64}, nil
}

func (c *column) numbers(ctx context.Context, position int64) (*formats.Numbers, error) {
	f, err := c.field(ctx, position)
	if err != nil {
		return nil, err
	} else if !f.Present() {
		return nil, c.refuse(position, "it lacks the field; where/FIELD/ keeps the samples that have it")
	}
	n, err := samples.NumbersOf(ctx, f.Cell)
	if errors.Is(err, samples.ErrNoNumbers) {
		return nil, c.refuse(position, "%s; the .jsonl column holds any value", err.Error())
	}
	return n, err
}

func (c *column) refuse(position int64, format string, args ...any) error {
	i := c.view.Index(position)
	return source.Unsupportedf(c.view.Shard(i), "%s: sample %d: "+format, append([]any{c.name, i}, args...)...)
}

func (c *column) items(ctx context.Context, first *formats.Numbers) (source.Source, error) {
	var negative atomic.Bool // No error yet, since a later fraction makes all floats.
	items, err := writeRows(ctx, c.view.View, c.name, func(ctx context.Context, dst []byte, position int64) ([]byte, error) {
		n, err := c.numbers(ctx, position)
		if err != nil {
			return nil, err
		}
		from, to := slices.Index(widths, n.Type.Kind), slices.Index(widths, first.Type.Kind)
		inferred := first.Inferred && n.Inferred && from >= 0 && to >= 0
		widens := inferred && from < to
		switch {
		case inferred && from > to:
			return nil, tooNarrow{n.Type}
		case !slices.Equal(n.Shape, first.Shape) || !n.Type.Equal(first.Type) && !widens:
			return nil, c.refuse(position, "it is %s of shape %v, and the first is %s of shape %v; the .jsonl column holds any value",
				n.Type, n.Shape, first.Type, first.Shape)
		}
		start := len(dst)
		err = source.View(ctx, n.Data, 0, n.Data.Size(), func(data []byte) error {
			dst = append(dst, data...)
			return nil
		})
		for at := start; widens && at < len(dst); at += n.Type.Size {
			bits := binary.LittleEndian.Uint64(dst[at:])
			switch {
			case n.Type.Kind == dtype.Uint:
				bits = math.Float64bits(float64(bits))
			case first.Type.Kind == dtype.Float:
				bits = math.Float64bits(float64(int64(bits)))
			case int64(bits) < 0:
				negative.Store(true)
			}
			binary.LittleEndian.PutUint64(dst[at:], bits)
		}
		return dst, err
	})
	if err == nil && negative.Load() {
		return nil, fault.Unsupportedf("%s: %s: no type holds both its negative integers and those past int64; the .jsonl column holds any value", c.view.Describe().Name, c.name)
	}
	return items, err
}
