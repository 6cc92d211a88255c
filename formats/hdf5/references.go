package hdf5

import (
	"context"

	"github.com/arrayfs/arrayfs/formats/hdf5/internal/disk"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// reference returns the path of the object that data points to, or null.
func (v *valuer) reference(ctx context.Context, data []byte) (value.Value, error) {
	address, err := v.file.Referent(data)
	if err != nil {
		return nil, err
	}
	return v.pathTo(ctx, address)
}

func (v *valuer) pathTo(ctx context.Context, address int64) (value.Value, error) {
	if address == disk.Undefined {
		return nil, nil
	}
	target, err := v.file.pathTo(ctx, address)
	if err != nil || target == "" {
		return nil, err
	}
	return value.Text(target), v.spend(int64(len(target)), 1)
}

// region returns the path of a dataset and the blocks of it that data selects, or null.
func (v *valuer) region(ctx context.Context, data []byte) (value.Value, error) {
	address, selected, err := v.file.Region(ctx, data)
	if err != nil {
		return nil, err
	}
	target, err := v.pathTo(ctx, address)
	if err != nil || target == nil {
		return nil, err
	}
	boxes := selected.Boxes
	if selected.Regular != nil {
		boxes = [][]disk.Slab{selected.Regular}
	} else if selected.All {
		header, err := v.file.Object(ctx, address)
		if err != nil {
			return nil, err
		}
		space, err := header.Space(ctx)
		if err != nil {
			return nil, err
		}
		if !space.Null {
			boxes = [][]disk.Slab{wholeBox(space.Shape)}
		}
	}
	blocks := value.List{}
	for _, box := range boxes {
		if blocks, err = v.appendBlocks(blocks, box); err != nil {
			return nil, err
		}
	}
	return value.Object{}.With("path", target).With("blocks", blocks), nil
}

// appendBlocks adds each block of a pattern, in C order, as a start and a stop for each axis.
func (v *valuer) appendBlocks(blocks value.List, box []disk.Slab) (value.List, error) {
	counts := make([]int64, len(box))
	for axis, slab := range box {
		if _, ok := spanOf(slab, 0); !ok || isUnlimited(slab) {
			return nil, source.Unsupportedf(v.file.Source, "a region reference has a selection that is unlimited or overlaps itself")
		}
		counts[axis] = slab.Count * min(slab.Block, 1)
	}
	count, ok := disk.Product(counts...)
	if !ok {
		count = v.limit
	}
	if err := v.spend(count, int64(1+3*len(box))*valueCost); err != nil {
		return nil, err
	}
	for i := range count {
		block := make(value.List, len(box))
		for axis := len(box) - 1; axis >= 0; axis-- {
			slab := box[axis]
			start := slab.Start + i%slab.Count*slab.Stride
			block[axis], i = value.Ints([]int64{start, start + slab.Block}), i/slab.Count
		}
		blocks = append(blocks, block)
	}
	return blocks, nil
}
