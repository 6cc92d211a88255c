package disk

import (
	"context"
	"sort"
)

// A btree2 is a version 2 B-tree, which has records in all of its nodes.
type btree2 struct {
	file *File
	err  error

	kind, recordSize int
	root             pointer2
	countSize        int   // the width of a node's number of records
	pointerSizes     []int // in a node of each depth
}

// A pointer2 names a node, which does not know its own size.
type pointer2 struct {
	address      int64
	count, depth int
}

// The header, after "BTHD" and its version:
//
//	1  kind of record
//	4  size of a node
//	2  size of a record
//	2  depth
//	2  thresholds
//	O  root
//	2  records in the root
//	L  records in all
func (f *File) btree2(ctx context.Context, address int64) *btree2 {
	const nodeOverhead = blockPrefix + 1 + checksumSize
	r := f.block(ctx, "B-tree header", "BTHD", address, int64(13+f.offsetSize+f.lengthSize))
	t := &btree2{file: f, kind: r.byte(), pointerSizes: []int{0}}
	room := r.number(4) - nodeOverhead
	t.recordSize, t.root.depth = r.uint16(), r.uint16()
	r.skip(2)
	t.root.address, t.root.count = r.address(), r.uint16()

	// The widths in a pointer follow from how many records could lie below it.
	below := room / int64(max(t.recordSize, 1))
	t.countSize = widthOf(below)
	size, ok := f.offsetSize+t.countSize, t.recordSize > 0 && below > 0
	for depth := 1; depth <= t.root.depth && ok; depth++ {
		t.pointerSizes = append(t.pointerSizes, size)
		most := (room - int64(size)) / int64(t.recordSize+size)
		below, ok = Product(most+1, below)
		below += most
		size = f.offsetSize + t.countSize + widthOf(below)
	}
	if !ok {
		r.failf("has impossible sizes")
	}
	t.err = r.err
	return t
}

// A node2 is "BTLF" or "BTIN", a version, the kind and its records. An inner
// node goes on with one more pointer than records: an address, that child's
// count, and above depth 1 the count of all below it.
type node2 struct {
	*reader
	tree *btree2
	self pointer2
}

func (t *btree2) node(ctx context.Context, p pointer2) node2 {
	signature := "BTIN"
	if p.depth == 0 {
		signature = "BTLF"
	}
	size := 1 + p.count*t.recordSize + (p.count+1)*t.pointerSizes[p.depth]
	r := t.file.block(ctx, "B-tree node", signature, p.address, int64(size))
	if r.byte() != t.kind {
		r.failf("belongs to another tree")
	}
	return node2{r, t, p}
}

func (n node2) record(i int) *reader {
	return n.seek(blockPrefix+1+i*n.tree.recordSize).part("B-tree record", n.tree.recordSize)
}

func (n node2) child(i int) pointer2 {
	n.seek(blockPrefix + 1 + n.self.count*n.tree.recordSize + i*n.tree.pointerSizes[n.self.depth])
	return pointer2{n.address(), int(n.uint(n.tree.countSize)), n.self.depth - 1}
}

// find returns the record for which compare gives 0, or nil. compare is
// negative for the records before it.
func (t *btree2) find(ctx context.Context, compare func(record *reader) int) (*reader, error) {
	if t.err != nil || t.root.address == Undefined {
		return nil, t.err
	}
	for p := t.root; ; {
		n := t.node(ctx, p)
		i, found := sort.Find(p.count, func(i int) int {
			record := n.record(i)
			order := compare(record)
			n.fail(record.err)
			return -order
		})
		if n.err != nil || !found && p.depth == 0 {
			return nil, n.err
		}
		if found {
			return n.record(i), nil
		}
		if p = n.child(i); n.err != nil {
			return nil, n.err
		}
	}
}

// walk visits every record, in no useful order.
func (t *btree2) walk(ctx context.Context, visit func(record *reader) error) error {
	if t.err != nil || t.root.address == Undefined {
		return t.err
	}
	seen := newVisits(t.file)
	for todo := []pointer2{t.root}; len(todo) > 0; todo = todo[1:] {
		p := todo[0]
		n := t.node(ctx, p)
		seen.add(n.reader, p.address, int64(len(n.data)))
		for i := 0; i < p.count && n.err == nil; i++ {
			n.fail(visit(n.record(i)))
		}
		for i := 0; i <= p.count && p.depth > 0 && n.err == nil; i++ {
			todo = append(todo, n.child(i))
		}
		if n.err != nil {
			return n.err
		}
	}
	return nil
}
