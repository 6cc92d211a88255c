package tiles

import (
	"cmp"
	"context"
	"slices"

	"github.com/arrayfs/arrayfs/internal/data/shapes"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

const (
	// maxOpaqueGrain bounds the items of a grain where the source does not say how it is cut.
	maxOpaqueGrain = 8 << 20
	// scanWindow is how much Scan reads at a time.
	scanWindow = 4 << 20
	// keptSize is the size up to which an array's blocks stay in the cache after a scan.
	keptSize = 32 << 20
)

// A Box is a range along each axis of an array.
type Box struct{ Start, Shape []int64 }

// A Lattice cuts an array into boxes of equal Lengths, but for those at its
// edges. Along each axis the first one begins Skip items before the array.
type Lattice struct{ Lengths, Skip []int64 }

// Grain returns the smallest boxes that can be read without decoding anything
// twice: the array's blocks, a stream's frames, or else single items.
func (a *Array) Grain() Lattice {
	s, n := a.shaped(), len(a.shape)
	grain := Lattice{slices.Repeat([]int64{1}, n), make([]int64, n)}
	switch {
	case s.size == 0:
	case s.store.src == nil:
		for i := range n {
			x := &s.axes[i]
			grain.Lengths[i] = x.depth()
			if first := x.segment(0).n; x.picks == nil && first < x.n {
				grain.Lengths[i] = ceilDiv(min(x.block, x.tile), abs(x.step))
				grain.Skip[i] = grain.Lengths[i] - first
			}
		}
	case s.store.traits.Decoded != "":
		copy(grain.Lengths[n-a.sig:], a.FrameShape())
		Shrink(grain.Lengths, maxOpaqueGrain)
	}
	return grain
}

// Shrink halves the first lengths until their product is at most limit.
func Shrink(lengths []int64, limit int64) {
	for i := range lengths {
		for lengths[i] > 1 && shapes.Product(lengths) > limit {
			lengths[i] = ceilDiv(lengths[i], 2)
		}
	}
}

// Grow multiplies the length of an axis by up to factor, until the first box holds all n items.
func (l Lattice) Grow(axis int, factor, n int64) {
	l.Lengths[axis] *= max(min(factor, ceilDiv(l.Skip[axis]+n, l.Lengths[axis])), 1)
}

// InStorageOrder returns a with its axes in the order in which its source has
// them, and for each the axis of a that it is.
func (a *Array) InStorageOrder() (*Array, []int) {
	s, order := a.shaped(), make([]int, len(a.shape))
	var long []int
	for i, n := range a.shape {
		if order[i] = i; n > 1 && s.store.src != nil && s.axes[i].stride != 0 {
			long = append(long, i)
		}
	}
	sorted := slices.SortedStableFunc(slices.Values(long), func(i, j int) int {
		return cmp.Compare(abs(s.axes[j].stride), abs(s.axes[i].stride))
	})
	if slices.Equal(sorted, long) {
		return a, order
	}
	for k, i := range long {
		order[i] = sorted[k]
	}
	return a.selecting(s.permuted(s.store, order), order), order
}

// Scan passes a box's items to use, in C order and in parts that are a multiple
// of unit bytes. It is for work that visits each box of the Grain once: nothing
// is read ahead, and the blocks of a large array leave the cache at once.
func (a *Array) Scan(ctx context.Context, box Box, unit int64, use func(items []byte) error) error {
	whole := a.shaped()
	src := converting(whole.box(box), a.convert, a.why)
	for off, step := int64(0), max(scanWindow/unit, 1)*unit; off < src.Size(); off += step {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := source.ViewParts(ctx, src, off, min(step, src.Size()-off), unit, use); err != nil {
			return err
		}
	}
	whole.drop(box)
	return nil
}

func (s *selection) box(box Box) *selection {
	axes := make([]axis, len(s.shape))
	for i := range axes {
		axes[i] = s.axes[i].take(index{start: box.Start[i], step: 1, n: box.Shape[i]})
	}
	return newSelection(s.store, s.origin, axes)
}

// drop forgets the blocks of a box that has been read, if no other box needs
// them. The next decode then gets memory that the processor has at hand.
func (s *selection) drop(box Box) {
	st := s.store
	if st.src != nil || s.size <= keptSize {
		return
	}
	for i := range s.shape {
		x := &s.axes[i]
		for _, edge := range [...]int64{box.Start[i], box.Start[i] + box.Shape[i]} {
			if x.picks != nil || edge > 0 && edge < x.n && x.segment(edge-1).n > 1 {
				return
			}
		}
	}
	part := s.box(box)
	w := part.walk(0, part.size, 0)
	defer w.release()
	for w.next() {
		st.rt.Cache.Forget(st.key(w.tile, w.block))
		st.rt.Cache.Forget(st.key(w.tile, -1))
	}
}
