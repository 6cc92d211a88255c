package disk

import (
	"cmp"
	"context"
	"slices"
	"sort"
	"strings"

	"github.com/arrayfs/arrayfs/internal/resources/cache"
	"github.com/arrayfs/arrayfs/internal/storage/codec"
)

// FindLink returns one link of the group at an address. It descends the group's
// index, so it reads little of a large group.
func (f *File) FindLink(ctx context.Context, address int64, name string) (link Link, found bool, err error) {
	if f.cache.Has(cache.Key{Owner: f.groups, Index: address}) {
		links, err := f.Links(ctx, address)
		if err != nil {
			return link, false, err
		}
		link, found = links.Find(name)
		return link, found, nil
	}
	o, err := f.Object(ctx, address)
	switch {
	case err != nil:
	case o.has(linkInfoMessage):
		return o.findMessage(ctx, name)
	case o.has(symbolTableMessage):
		return findSymbol(ctx, o.open(ctx, symbolTableMessage), name)
	}
	return link, false, err
}

// findSymbol searches an old group. Key i+1 of a node is the last name below child i.
func findSymbol(ctx context.Context, table *reader, name string) (link Link, found bool, err error) {
	f, address, heapAddress := table.file, table.address(), table.address()
	if table.err != nil {
		return link, false, table.err
	}
	heap := f.localHeapHeader(ctx, heapAddress)
	// compare reads a name's place in the heap, and no more of it than can matter.
	compare := func(r *reader) int {
		text := heap.part(ctx, r.length(), int64(len(name)+1))
		r.fail(text.err)
		return strings.Compare(beforeNUL(text.data), name)
	}
	for level := anyLevel; ; {
		n := f.node1(ctx, address, groupTree, level, f.lengthSize)
		n.fail(heap.err)
		// The last child takes what is left, so its key is not needed.
		i := sort.Search(n.count-1, func(i int) bool { return compare(n.key(i+1)) >= 0 })
		if n.count == 0 || n.err != nil {
			return link, false, n.err
		}
		if address, level = n.child(i), n.level-1; n.err != nil {
			return link, false, n.err
		}
		if n.level == 0 {
			break
		}
	}
	r, size := f.symbolNode(ctx, address), f.symbolSize()
	i, found := sort.Find(len(r.data)/size, func(i int) int { return -compare(r.seek(i * size)) })
	if !found || r.err != nil {
		return link, false, r.err
	}
	link = readSymbol(r.seek(i*size+f.lengthSize), func(place int64) *reader { return heap.part(ctx, place, maxLinkPath) })
	link.Name = name
	return link, true, r.err
}

// maxLinkPath is the most that a link message can hold, with its NUL.
const maxLinkPath = 1 << 16

// findMessage searches a new group, whose index is sorted by hash and then by name.
func (o *Object) findMessage(ctx context.Context, name string) (link Link, found bool, err error) {
	var inHeader Links
	if err := inHeader.readCompact(ctx, o); err != nil {
		return link, false, err
	}
	if i := slices.IndexFunc(inHeader.All, func(l Link) bool { return l.Name == name }); i >= 0 {
		return inHeader.All[i], true, nil
	}
	heap, tree, err := openDense(ctx, o.open(ctx, linkInfoMessage), linkCounterSize)
	if tree == nil {
		return link, false, err
	}
	hash := codec.Lookup3([]byte(name))
	linkOf := func(record *reader) Link {
		r := heap.get(ctx, "link", record.seek(4))
		link := readLink(r)
		record.fail(r.err)
		return link
	}
	record, err := tree.find(ctx, func(record *reader) int {
		if order := cmp.Compare(uint32(record.uint32()), hash); order != 0 {
			return order
		}
		return strings.Compare(linkOf(record).Name, name)
	})
	if record == nil {
		return link, false, err
	}
	link = linkOf(record)
	return link, true, record.err
}
