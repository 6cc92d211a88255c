package unpickle

import (
	"context"
	"slices"

	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// signs are the flags of a tensor whose values are not the stored ones: torch
// conjugates and negates lazily, and saves the view as it is.
type signs struct{ conjugate, negative bool }

// signsOf reads argument i, which is absent or a dict such as {"conj": True}.
func signsOf(m *machine, args *arguments, i int) (s signs) {
	if args.at(i) == nil {
		return s
	}
	for pair := range slices.Chunk(pairsOf(m, args, args.at(i)), 2) {
		// torch looks only at which keys are there.
		switch pair[0] {
		case value.Text("conj"):
			s.conjugate = true
		case value.Text("neg"):
			s.negative = true
		default:
			args.fail(fault.Unsupportedf("it has a flag that arrayfs does not know, which may change its values; save a clone of it"))
		}
	}
	return s
}

// apply returns a storage of items as the view shows it.
func (s signs) apply(stored source.Source, item dtype.Type, bigEndian bool) (source.Source, error) {
	isComplex := item.Kind == dtype.Complex
	switch {
	case !s.negative && (!s.conjugate || !isComplex):
		return stored, nil
	case item.Kind == dtype.Bool || item.Narrow != "" && item.Size == 1:
		return nil, fault.Unsupportedf("it is a negative view of %s, which torch cannot negate either", item)
	}
	return &signed{stored, s, item, bigEndian}, nil
}

type signed struct {
	stored source.Source
	signs
	item      dtype.Type
	bigEndian bool
}

func (s *signed) Name() string { return s.stored.Name() }
func (s *signed) Size() int64  { return s.stored.Size() }

func (s *signed) Traits() source.Traits {
	return source.DecodedFrom(s.stored, "a conjugate or negative view")
}

func (s *signed) ReadAt(ctx context.Context, p []byte, off int64) (int, error) {
	return source.ReadVia(p, off, s.Size(), func(p []byte, off int64) error {
		size := int64(s.item.Size)
		start, end := off/size*size, (off+int64(len(p))+size-1)/size*size
		items, err := source.Read(ctx, s.stored, start, end-start)
		if err != nil {
			return err
		}
		for item := range slices.Chunk(items, s.item.Size) {
			s.change(item)
		}
		copy(p, items[off-start:])
		return nil
	})
}

func (s *signed) change(item []byte) {
	if s.item.Kind != dtype.Complex {
		s.negate(item)
		return
	}
	half := len(item) / 2
	if s.negative {
		s.negate(item[:half])
	}
	if s.negative != s.conjugate {
		s.negate(item[half:])
	}
}

func (s *signed) negate(number []byte) {
	if s.bigEndian {
		slices.Reverse(number)
		defer slices.Reverse(number)
	}
	if s.item.Kind != dtype.Int && s.item.Kind != dtype.Uint {
		number[len(number)-1] ^= 0x80
		return
	}
	carry := 1
	for i, b := range number {
		sum := int(^b) + carry
		number[i], carry = byte(sum), sum>>8
	}
}
