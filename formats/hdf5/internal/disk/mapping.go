package disk

// A Mapping fills a selection of a virtual dataset from a selection of another
// dataset, item by item in C order.
type Mapping struct {
	// File is "." for the virtual dataset's own. In both names "%b" stands for
	// the number of a block, and "%%" for "%".
	File, Dataset string
	From, To      Selection
}

// A Selection is everything, a regular pattern, or a list of boxes. One with
// none of these is empty.
type Selection struct {
	All bool
	// Regular has a Slab for each axis.
	Regular []Slab
	// Boxes are in C order, unless they are single points. Each has a Slab of one block for each axis.
	Boxes [][]Slab
}

// A Slab picks Count blocks along an axis. Count or Block may be Undefined: unlimited.
type Slab struct{ Start, Stride, Count, Block int64 }

// The list is a version, a count (L), the mappings and a checksum. A mapping is
// two names and two selections. In version 1 it begins with flags, which can
// replace a name with the number (L) of an earlier mapping that has it.
func readMappings(r *reader) (all []Mapping) {
	const fileIsShared, datasetIsShared, sameFile = 1, 2, 4
	version := r.version(0, 1)
	earlier := func() (m Mapping) {
		if i := r.length(); i < int64(len(all)) {
			return all[i]
		}
		r.failf("shares a name with a later mapping")
		return m
	}
	for count := r.length(); count > 0 && r.err == nil; count-- {
		var m Mapping
		flags := r.uint(version)
		switch {
		case flags&sameFile != 0:
			m.File = "."
		case flags&fileIsShared != 0:
			m.File = earlier().File
		default:
			m.File = r.text(1)
		}
		if flags&datasetIsShared != 0 {
			m.Dataset = earlier().Dataset
		} else {
			m.Dataset = r.text(1)
		}
		m.From, m.To = readSelection(r), readSelection(r)
		all = append(all, m)
	}
	r.checksum()
	return all
}

// A selection is its kind (4) and version (4). A hyperslab goes on with:
//
//	version 1: 8 unused bytes. Numbers have 4 bytes
//	version 2: flags, 4 unused bytes. Numbers have 8 bytes
//	version 3: flags, the width of numbers
//	4  rank
//	   with flag 0: start, stride, count and block for each axis
//	   else a count of boxes, and of each its first corner and its last
func readSelection(r *reader) (s Selection) {
	const none, points, hyperslab, all = 0, 1, 2, 3
	var flags, width int
	switch kind, version := r.uint32(), r.uint32(); {
	case kind == none || kind == all:
		r.skip(8)
		return Selection{All: kind == all}
	case kind == points && (version == 1 || version == 2):
		return readPoints(r, version)
	case kind != hyperslab || version < 1 || version > 3:
		r.refusef("has a selection of the unknown kind %d, version %d", kind, version)
	case version == 1:
		_, width = r.bytes(8), 4
	case version == 2:
		flags, _, width = r.byte(), r.bytes(4), 8
	default:
		flags, width = r.byte(), r.width()
	}
	rank := r.rank()
	if flags&1 != 0 {
		for range rank {
			s.Regular = append(s.Regular, Slab{r.number(width), r.number(width), r.optional(width), r.optional(width)})
		}
		return s
	}
	for count := r.number(width); count > 0 && r.err == nil; count-- {
		box := make([]Slab, rank)
		for axis, first := range r.numbers(rank, width) {
			box[axis] = Slab{Start: first, Count: 1, Block: r.number(width) - first + 1}
			if box[axis].Block < 1 {
				r.failf("has a box that ends before it starts")
			}
		}
		s.Boxes = append(s.Boxes, box)
	}
	return s
}
