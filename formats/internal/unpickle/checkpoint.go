package unpickle

import (
	"context"
	"encoding/binary"
	"errors"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/resources"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// Storages returns the bytes of the storage that has a key.
type Storages = func(key string) (source.Source, error)

// A checkpoint is what torch.save keeps beside its pickle.
type checkpoint struct {
	open      Storages
	bigEndian bool
	storages  map[string]*storage
	// inPickle is set for one that is the bytes of a storage in another pickle.
	inPickle bool
}

// OpenCheckpoint describes the pickle of a checkpoint whose storages are files.
func OpenCheckpoint(ctx context.Context, rt *resources.Runtime, pickle source.Source, open Storages, bigEndian bool) (formats.Dataset, error) {
	m := newMachine(pickle, 0, newBudget(pickle))
	m.checkpoint = &checkpoint{open: open, bigEndian: bigEndian, storages: map[string]*storage{}}
	root, err := m.load(ctx)
	if err != nil {
		return nil, err
	}
	return show(ctx, rt, pickle, root, nil)
}

// LegacyMagic is the integer in the first pickle of a legacy checkpoint.
const LegacyMagic = "119547037146038801333356"

// OpenLegacy describes a checkpoint from before the zip format (torch/serialization.py):
//
//	five pickles    LegacyMagic, a version, the machine's sizes, the object, the storages' keys
//	for each key    a count of 8 bytes, and that many items; always little-endian
func OpenLegacy(ctx context.Context, rt *resources.Runtime, src source.Source) (formats.Dataset, error) {
	root, cut, err := loadLegacy(ctx, src, newBudget(src), false)
	if err != nil {
		return nil, err
	}
	var warnings []error
	if cut != nil {
		warnings = append(warnings, cut)
	}
	return show(ctx, rt, src, root, warnings)
}

const countSize = 8

// loadLegacy gives cut if the storages end early.
func loadLegacy(ctx context.Context, src source.Source, b *budget, inPickle bool) (root object, cut, err error) {
	m := newMachine(src, 0, b)
	m.checkpoint = &checkpoint{storages: map[string]*storage{}, inPickle: inPickle}
	var pickles [5]object
	for i := range pickles {
		if pickles[i], err = m.load(ctx); err != nil {
			return nil, nil, err
		}
		if pickles[0] != value.Raw(LegacyMagic) {
			return nil, nil, source.Unsupportedf(src, "it does not begin as a torch checkpoint does; try --format pickle")
		}
	}
	keys, starts, end := argumentsOf(pickles[4]), map[string]int64{}, m.offset()
	for i := range keys.items {
		key := string(argument[value.Text](keys, i))
		s := m.checkpoint.storages[key]
		if s == nil {
			keys.fail(errMisfit)
			break
		}
		// One that begins past a cut begins at it, so that offsets cannot overflow.
		starts[key] = min(end, src.Size())
		end = starts[key] + countSize + s.size()
	}
	if keys.err != nil {
		return nil, nil, source.Damagedf(src, m.offset(), "the list of storages before this does not match the tensors")
	}
	if end > src.Size() {
		cut = source.Damagedf(src, src.Size(), "it is cut short in its storages; fetch or copy it again")
	}
	storages := m.checkpoint.storages
	m.checkpoint.open = func(key string) (source.Source, error) {
		start, ok := starts[key]
		if !ok {
			return nil, fault.Damagedf("its storage %.40q is not in the checkpoint", key)
		}
		return legacyStorage(ctx, src, start, storages[key])
	}
	return pickles[3], cut, nil
}

func legacyStorage(ctx context.Context, src source.Source, start int64, s *storage) (source.Source, error) {
	var count [countSize]byte
	switch err := source.ReadFull(ctx, src, count[:], start); {
	case errors.Is(err, fault.ErrDamaged):
		return source.Broken(src.Name(), s.size(), err), nil // An array that is cut keeps its shape.
	case err != nil:
		return nil, err
	case binary.LittleEndian.Uint64(count[:]) != uint64(s.count):
		return nil, source.Damagedf(src, start, "a storage of %d items should begin here", s.count)
	}
	return source.Section(src, start+countSize, s.size()), nil
}
