package disk

import (
	"context"
	"sort"
)

// The kinds of version 1 B-tree.
const groupTree, chunkTree = 0, 1

// anyLevel is what is expected of a root.
const anyLevel = -1

// A node1 is a node of a version 1 B-tree. Key i is the least below child i of
// a chunk tree.
//
//	4   "TREE"
//	1   kind
//	1   level, 0 for a leaf
//	2   n
//	2O  siblings
//	    n times a key and a child's address, then a last key
type node1 struct {
	*reader
	level, count, keySize int
}

// node1 reads a node, which must be of the given level: that ends every descent.
func (f *File) node1(ctx context.Context, address int64, kind, level, keySize int) node1 {
	headerSize := int64(8 + 2*f.offsetSize)
	r := f.cached(ctx, "B-tree node", address, headerSize, nil)
	r.signature("TREE")
	found := r.byte()
	n := node1{reader: r, level: r.byte(), count: r.uint16(), keySize: keySize}
	if found != kind || level != anyLevel && n.level != level {
		r.failf("does not belong where it is in its tree")
	}
	if r.err == nil {
		n.reader = f.cached(ctx, r.what, address+headerSize, int64(n.count*(keySize+f.offsetSize)), nil)
	}
	return n
}

func (n node1) key(i int) *reader { return n.seek(i * (n.keySize + n.file.offsetSize)) }

func (n node1) child(i int) int64 {
	n.key(i).skip(n.keySize)
	return n.address()
}

// btree1Chunk finds a chunk by its first item. A key is the chunk's size (4),
// its filter mask (4), and 8 bytes for its start along each axis and one more.
func (f *File) btree1Chunk(ctx context.Context, root int64, start []int64) (Chunk, error) {
	for address, level := root, anyLevel; ; {
		n := f.node1(ctx, address, chunkTree, level, chunkKeySize(len(start)))
		compare := func(i int) int {
			n.key(i).skip(8)
			return n.comparePosition(start)
		}
		i := sort.Search(n.count, func(i int) bool { return compare(i) > 0 }) - 1
		if i < 0 || n.level == 0 && compare(i) != 0 || n.err != nil {
			return unwritten, n.err
		}
		if address, level = n.child(i), n.level-1; n.level == 0 {
			size, mask := n.key(i).number(4), uint32(n.uint32())
			return Chunk{Address: address, Size: size, Skipped: mask}, n.err
		}
	}
}

func chunkKeySize(rank int) int { return 8 + 8*(rank+1) }

// walkTree1 visits each entry of the leaves below a node.
func (f *File) walkTree1(ctx context.Context, address int64, kind, level, keySize int, seen *visits, visit func(leaf node1, i int) error) error {
	n := f.node1(ctx, address, kind, level, keySize)
	seen.add(n.reader, address, int64(len(n.data)))
	for i := 0; i < n.count && n.err == nil; i++ {
		if n.level == 0 {
			n.fail(visit(n, i))
		} else {
			n.fail(f.walkTree1(ctx, n.child(i), kind, n.level-1, keySize, seen, visit))
		}
	}
	return n.err
}
