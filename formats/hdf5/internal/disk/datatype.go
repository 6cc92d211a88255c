package disk

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/arrayfs/arrayfs/internal/data/dtype"
)

// A Class says which fields of a Type apply.
type Class int

// The classes, as coarse as a reader needs them.
const (
	Atom      Class = iota // a number, a fixed string or opaque bytes
	Compound               // Members
	Array                  // Shape items of Base
	Sequence               // any number of items of Base, in the global heap
	Text                   // a string in the global heap
	Reference              // the address of an object
	Region                 // a dataset and a selection of it, in the global heap
)

// A Padding is what follows the text in a fixed string.
type Padding int

// The paddings that are not NumPy's.
const (
	Terminated  Padding = iota + 1 // a NUL, then anything
	_                              // NULs
	SpacePadded                    // spaces
)

// A Type is a datatype.
type Type struct {
	Class Class
	Size  int

	// Item is an Atom as NumPy has it, which may be of another size.
	Item    dtype.Type
	Padding Padding
	// Precision is not 0 for an integer that has only so many bits, from bit Shift up.
	Precision, Shift int

	// Float is set for a float whose layout is not that of Item.
	Float *FloatLayout
	// Parts is set for a complex number whose halves do not lie as in Item.
	Parts []Member

	// Members are in the order of their declaration, and do not overlap.
	Members []Member
	// Base is also set for a boolean of several bytes: its integer.
	Base  *Type
	Shape []int64
}

// ShownSize is the size of an item as NumPy has it. A compound keeps its size and offsets.
func (t *Type) ShownSize() int {
	switch t.Class {
	case Atom:
		return t.Item.Size
	case Array:
		return t.Size / t.Base.Size * t.Base.ShownSize()
	}
	return t.Size
}

// HasRoomFor reports whether a member, as NumPy has it, ends before the next begins.
func (t *Type) HasRoomFor(m Member) bool {
	end := m.Offset + m.Type.ShownSize()
	return end <= m.Offset+m.Type.Size ||
		end <= t.Size && !slices.ContainsFunc(t.Members, func(next Member) bool { return m.Offset < next.Offset && next.Offset < end })
}

// ByOffset returns the members in the order in which they are stored.
func (t *Type) ByOffset() []Member {
	return slices.SortedStableFunc(slices.Values(t.Members), func(a, b Member) int { return cmp.Compare(a.Offset, b.Offset) })
}

// A Member is a field of a Compound.
type Member struct {
	Name   string
	Offset int
	Type   *Type
}

// maxTypeDepth bounds how deep compound, array and sequence types nest.
const maxTypeDepth = 32

// Type returns the datatype of a dataset, or a committed one.
func (o *Object) Type(ctx context.Context) (*Type, error) {
	r := o.open(ctx, datatypeMessage)
	t := readType(r, 0)
	return t, r.err
}

// A datatype message is a byte of version (high half) and class, 3 bytes of
// flags, the item's size (4), and the properties of its class.
func readType(r *reader, depth int) *Type {
	first, flags := r.byte(), int(r.uint(3))
	p := typeParser{reader: r, version: first >> 4, flags: flags, depth: depth}
	t := &Type{Size: r.uint32()}
	switch {
	case t.Size == 0 || p.version == 0:
		r.failf("has no size or no version")
	case p.version > 5:
		r.refusef("has the unknown version %d", p.version)
	case t.Size > dtype.MaxSize:
		r.refusef("of %d bytes is past the limit of %d", t.Size, dtype.MaxSize)
	case depth > maxTypeDepth:
		r.refusef("nests deeper than the limit of %d", maxTypeDepth)
	}
	if r.err == nil {
		p.properties(t, first&0xf)
	}
	return t
}

type typeParser struct {
	*reader
	version, flags, depth int
}

func (p typeParser) properties(t *Type, class int) {
	switch class {
	case 0, 4: // A bit field is an unsigned integer.
		p.integer(t)
	case 1:
		p.float(t)
	case 3:
		t.Item, t.Padding = dtype.Type{Kind: dtype.Bytes, Size: t.Size}, Padding(p.flags&0xf+1)
	case 5:
		p.opaque(t)
	case 6:
		p.compound(t)
	case 7:
		if t.Class = Reference + Class(p.flags&1); p.flags&0xf > 1 {
			p.refusef("is a reference of HDF5 1.12; arrayfs, like h5py, reads only object and region references")
		}
	case 8:
		p.enum(t)
	case 9:
		if t.Class, t.Base = Sequence, p.inner(); p.flags&0xf == 1 {
			t.Class = Text
		}
	case 10:
		p.array(t)
	case 11:
		if part := p.inner(); p.flags != 1 || t.Size != 2*part.Size || !t.makeComplex(Member{Type: part}, Member{Offset: part.Size, Type: part}) {
			p.refusef("is a kind of complex number that NumPy lacks")
		}
	default:
		p.refusef("is of class %d, which NumPy has no type for", class)
	}
}

func (p typeParser) inner() *Type { return readType(p.reader, p.depth+1) }

func (p typeParser) name() string {
	if p.version < 3 {
		return p.text(8)
	}
	return p.text(1)
}

// Flag 0 is big-endian and flag 3 signed. The first bit (2) and the precision (2) follow.
func (p typeParser) integer(t *Type) {
	t.Item = dtype.Type{Kind: dtype.Uint, Size: t.Size}.WithOrder(p.flags&1 != 0)
	if p.flags&8 != 0 {
		t.Item.Kind = dtype.Int
	}
	switch shift, precision := p.uint16(), p.uint16(); {
	case t.Size > 8 || !isPowerOfTwo(int64(t.Size)):
		p.refusef("is an integer of %d bytes, which NumPy has no type for", t.Size)
	case precision == 0 || shift+precision > 8*t.Size:
		p.failf("has bits outside its integer")
	case precision < 8*t.Size:
		t.Shift, t.Precision = shift, precision
	}
}

// h5py names a NumPy type that HDF5 lacks, such as a date, in the tag.
func (p typeParser) opaque(t *Type) {
	t.Item = dtype.Type{Kind: dtype.Void, Size: t.Size}
	if name, ok := strings.CutPrefix(beforeNUL(p.bytes(p.flags&0xff)), "NUMPY:"); ok {
		if item, err := dtype.Parse(name); err == nil && item.Size == t.Size && item.Fields == nil {
			t.Item = item
		}
	}
}

// The base type comes first, then all names, then all values.
func (p typeParser) enum(t *Type) {
	base := p.inner()
	var names []string
	for i := 0; i < p.flags&0xffff && p.err == nil; i++ {
		names = append(names, p.name())
	}
	values := p.bytes(len(names) * base.Size)
	if base.Class != Atom || base.Size != t.Size {
		p.failf("is an enumeration that does not match its base")
	}
	*t = *base
	if p.err != nil || len(names) != 2 || base.Size > 8 {
		return
	}
	number := func(name string) uint64 {
		if i := slices.Index(names, name); i >= 0 {
			return dtype.Word(values[i*base.Size:][:base.Size], base.Item.Big)
		}
		return 2
	}
	if number("FALSE") == 0 && number("TRUE") == 1 {
		if *t = (Type{Size: base.Size, Item: dtype.Boolean}); t.Size > 1 {
			t.Base = base
		}
	}
}

// The rank (1) and the lengths (4 each) come before the base type. Before
// version 3 the rank is padded to 4 bytes, and an unused permutation follows.
func (p typeParser) array(t *Type) {
	rank, padding, permutation := p.byte(), 0, 0
	if p.version < 3 {
		padding, permutation = 3, 4*rank
	}
	p.skip(padding)
	shape := p.numbers(rank, 4)
	p.skip(permutation)
	size := t.Size
	if *t = *p.arrayOf(p.inner(), shape); t.Size != size {
		p.failf("is an array that does not match its size")
	}
}

func (p typeParser) arrayOf(base *Type, shape []int64) *Type {
	if base.Class == Array {
		base, shape = base.Base, slices.Concat(shape, base.Shape)
	}
	size, _ := Product(append([]int64{int64(base.Size)}, shape...)...)
	if size == 0 || size > dtype.MaxSize || len(shape) > maxRank {
		p.refusef("is an array of the shape %v, which is empty or past the limits", shape)
	}
	return &Type{Class: Array, Size: int(size), Base: base, Shape: shape}
}

func (p typeParser) compound(t *Type) {
	t.Class = Compound
	for i := 0; i < p.flags&0xffff && p.err == nil; i++ {
		t.Members = append(t.Members, p.member(t.Size))
	}
	end := 0
	for _, m := range t.ByOffset() {
		if m.Offset < end || m.Offset+m.Type.Size > t.Size {
			p.failf("has the member %.80q where it does not fit", m.Name)
		}
		end = m.Offset + m.Type.Size
	}
	if m := t.Members; len(m) == 2 && m[0].Name == "r" && m[1].Name == "i" && m[0].Type.Item.Equal(m[1].Type.Item) {
		t.makeComplex(m[0], m[1])
	}
}

// A member is its name, its offset and its type. In version 1 a rank (1), 11
// unused bytes and four lengths come before the type.
func (p typeParser) member(compoundSize int) Member {
	offsetSize := 4
	if p.version >= 3 {
		offsetSize = widthOf(int64(compoundSize))
	}
	m := Member{Name: p.name(), Offset: int(p.uint(offsetSize))}
	var shape []int64
	if p.version == 1 {
		rank := p.byte()
		p.skip(11)
		shape = p.numbers(4, 4)[:min(rank, 4)]
	}
	if m.Type = p.inner(); len(shape) > 0 {
		m.Type = p.arrayOf(m.Type, shape)
	}
	return m
}

// makeComplex turns t into a complex number of two parts, if NumPy has that.
func (t *Type) makeComplex(re, im Member) bool {
	part := re.Type.Item
	if part.Kind != dtype.Float || part.Size < 4 {
		return false
	}
	*t = Type{Size: t.Size, Item: dtype.Type{Kind: dtype.Complex, Size: 2 * part.Size, Big: part.Big}}
	if re.Offset != 0 || t.Size != t.Item.Size || re.Type.Float != nil || im.Type.Float != nil {
		t.Parts = []Member{re, im}
	}
	return true
}
