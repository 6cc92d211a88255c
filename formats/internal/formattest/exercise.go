package formattest

import (
	"context"
	"errors"
	"io"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/members"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

const (
	// maxSteps bounds the children, members, records and cells that Exercise visits.
	maxSteps = 256
	// readSize is how much it reads at each end of a source.
	readSize = 32 << 10
)

// Exercise reads a bounded amount of everything in a dataset, and returns all
// the errors that it met. A panic is one that is fault.ErrPanic.
func Exercise(ctx context.Context, ds formats.Dataset) error {
	x := exercise{steps: maxSteps}
	x.step(func() error { return x.dataset(ctx, ds) })
	return errors.Join(x.errs...)
}

type exercise struct {
	steps int
	errs  []error
}

// step runs work unless the steps are used up, and reports whether it did.
func (x *exercise) step(work func() error) bool {
	if x.steps == 0 {
		return false
	}
	x.steps--
	err := fault.Guard(work)
	x.errs = append(x.errs, err)
	return true
}

func (x *exercise) each(n int64, work func(i int64) error) {
	for i := int64(0); i < n && x.step(func() error { return work(i) }); {
		i++
	}
}

func (x *exercise) dataset(ctx context.Context, ds formats.Dataset) error {
	switch ds := ds.(type) {
	case *formats.Array:
		value.Document(ds.Data.Attrs())
		return readEnds(ctx, ds.Data.Bytes())
	case *formats.Archive:
		return x.archive(ctx, ds)
	case *formats.Records:
		x.each(ds.Count, func(i int64) error { return x.record(ctx, ds, i) })
	case *formats.Shards:
		x.each(int64(len(ds.Names)), func(i int64) error {
			part, err := ds.Part(ctx, int(i))
			if err != nil {
				return err
			}
			return x.dataset(ctx, part)
		})
	case *formats.Group:
		return x.group(ctx, ds)
	case *formats.Value:
		v, err := ds.Load(ctx)
		value.Document(v)
		return err
	}
	return nil
}

func (x *exercise) group(ctx context.Context, g *formats.Group) error {
	value.Document(g.Attrs)
	names, err := g.Names(ctx)
	x.each(int64(len(names)), func(i int64) error {
		child, err := g.Child(ctx, names[i])
		if err != nil {
			return err
		}
		return x.dataset(ctx, child)
	})
	return err
}

func (x *exercise) archive(ctx context.Context, a *formats.Archive) error {
	t, err := a.Members.Table(ctx)
	if err != nil {
		return err
	}
	x.each(int64(t.Len()), func(i int64) error {
		if t.Entry(uint32(i)).Type != members.Regular {
			return nil
		}
		content, err := a.Content(ctx, t, uint32(i))
		if err != nil {
			return err
		}
		return readEnds(ctx, content)
	})
	return nil
}

func (x *exercise) record(ctx context.Context, records *formats.Records, i int64) error {
	record, err := records.Record(ctx, i)
	if err != nil {
		return err
	}
	x.each(int64(len(record.Features)), func(i int64) (err error) {
		cell := record.Features[i].Cell
		if record.Load != nil {
			if cell, err = record.Load(ctx, int(i)); err != nil {
				return err
			}
		}
		return x.cell(ctx, cell)
	})
	return readEnds(ctx, record.Stored)
}

func (x *exercise) cell(ctx context.Context, cell formats.Cell) error {
	switch cell := cell.(type) {
	case *formats.Numbers:
		return readEnds(ctx, cell.Data)
	case *formats.Blob:
		return readEnds(ctx, cell.Data)
	case *formats.List:
		x.each(int64(len(cell.Items)), func(i int64) error { return x.cell(ctx, cell.Items[i]) })
	case *formats.Struct:
		x.each(int64(len(cell.Fields)), func(i int64) error { return x.cell(ctx, cell.Fields[i].Cell) })
	}
	return nil
}

func readEnds(ctx context.Context, src source.Source) error {
	if src == nil {
		return nil
	}
	n := min(src.Size(), readSize)
	first := make([]byte, n)
	_, err := src.ReadAt(ctx, first, 0)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return errors.Join(err, source.View(ctx, src, src.Size()-n, n, func([]byte) error { return nil }))
}
