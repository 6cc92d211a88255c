// Package unpickle reads Python's pickles as data. It runs nothing: a call of
// one of the names in constructorOf makes an array or a container, and any other
// becomes a refusal that fails only the part of the dataset that holds it.
//
// Start at Open. Long strings, and so the items of arrays, stay in the source.
// The datasets are safe for concurrent use.
//
// gopickle is not used because it loads whole tensors.
package unpickle

import (
	"context"
	"errors"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/resources"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// Open describes the pickle that begins at off.
func Open(ctx context.Context, rt *resources.Runtime, src source.Source, off int64) (formats.Dataset, error) {
	m := newMachine(src, off, newBudget(src))
	root, err := m.load(ctx)
	if err != nil {
		return nil, err
	}
	var warnings []error
	if end := m.offset(); end < src.Size() {
		// Not damage: programs dump one pickle after another.
		warnings = append(warnings, source.Unsupportedf(src, "only the first pickle is shown; %d more bytes follow it", src.Size()-end))
	}
	return show(ctx, rt, src, root, warnings)
}

// A budget is the memory that parsing may still take, in bytes. Work that keeps
// nothing is charged too, so it also bounds time.
type budget int64

const (
	// A pickle may take minMemory and memoryPerByte for each of its bytes, up to maxMemory.
	minMemory, memoryPerByte, maxMemory = 1 << 30, 4, 4 << 30

	opcodeCost    = 8
	slotCost      = 16
	containerCost = 64
	callCost      = 128
)

var errOverBudget = errors.New("its objects take more memory than the limit for a pickle of its size; save it in parts, or its lists as arrays")

func newBudget(src source.Source) *budget {
	return new(budget(minMemory + memoryPerByte*min(src.Size(), (maxMemory-minMemory)/memoryPerByte)))
}

// spend charges n things of a cost, and reports whether they fit.
func (b *budget) spend(n int64, cost budget) bool {
	*b -= budget(min(n, maxMemory+1)) * cost
	return *b >= 0
}
