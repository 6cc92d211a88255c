package disk

import "context"

// Region returns what a region reference points to: the address of a dataset,
// which is Undefined for a null reference, and a selection of it. The item names
// an object of the global heap that holds the two.
func (f *File) Region(ctx context.Context, item []byte) (int64, Selection, error) {
	r := &reader{file: f, what: "region reference", data: item}
	if address := r.address(); address == 0 || address == Undefined {
		return Undefined, Selection{}, r.err
	}
	r = r.seek(0).globalObject(ctx, r.what)
	address, selection := r.address(), readSelection(r)
	return address, selection, r.err
}

// A list of points goes on, after its kind and version, with:
//
//	version 1: 8 unused bytes. Numbers have 4 bytes
//	version 2: the width of numbers
//	4  rank
//	   a count, and each point's coordinates
func readPoints(r *reader, version int) (s Selection) {
	width := 4
	if version == 1 {
		r.skip(8)
	} else {
		width = r.width()
	}
	rank := r.rank()
	for count := r.number(width); count > 0 && r.err == nil; count-- {
		box := make([]Slab, rank)
		for axis := range box {
			box[axis] = Slab{Start: r.number(width), Count: 1, Block: 1}
		}
		s.Boxes = append(s.Boxes, box)
	}
	return s
}

// rank reads the number of axes of a selection.
func (r *reader) rank() int {
	rank := r.uint32()
	if rank == 0 || rank > maxRank {
		r.failf("has a selection of %d axes", rank)
		return 0
	}
	return rank
}
