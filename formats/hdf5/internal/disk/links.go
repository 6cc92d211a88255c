package disk

import (
	"cmp"
	"context"
	"slices"

	"github.com/arrayfs/arrayfs/internal/resources/cache"
)

// A LinkKind is a link's type. Others than these are defined by a program.
type LinkKind int

// The kinds of link.
const (
	HardLink     LinkKind = 0
	SoftLink     LinkKind = 1
	ExternalLink LinkKind = 64
)

// A Link is one name in a group.
type Link struct {
	Name string
	Kind LinkKind
	// Address is a hard link's object.
	Address int64
	// Path is where any other link leads, and File in which file.
	File, Path string

	order int64
}

// Links are the content of a group.
type Links struct {
	// All are in order of creation where that is kept, and else by name.
	All    []Link
	byName map[string]int
	text   int64 // bytes in all their strings
}

// Find returns the link of a name.
func (l *Links) Find(name string) (Link, bool) {
	i, ok := l.byName[name]
	if !ok {
		return Link{}, false
	}
	return l.All[i], true
}

// Links returns the links of the group at an address. Another object has none.
func (f *File) Links(ctx context.Context, address int64) (*Links, error) {
	return cache.Value(ctx, f.cache, cache.Key{Owner: f.groups, Index: address}, func(ctx context.Context) (*Links, int64, error) {
		o, err := f.Object(ctx, address)
		if err != nil {
			return nil, 0, err
		}
		links := &Links{}
		if o.has(linkInfoMessage) {
			err = links.readMessages(ctx, o)
		} else if o.has(symbolTableMessage) {
			err = links.readSymbolTable(ctx, o.open(ctx, symbolTableMessage))
		}
		if err == nil {
			err = links.index(o)
		}
		return links, links.text + int64(1+len(links.All))*entryCost, err
	})
}

// add fails r if the names outgrow the file, as they can only by overlapping.
func (l *Links) add(r *reader, link Link) {
	l.All = append(l.All, link)
	if l.text += int64(len(link.Name) + len(link.File) + len(link.Path)); l.text > r.file.Source.Size() {
		r.failf("has more names than the file holds")
	}
}

func (l *Links) index(o *Object) error {
	slices.SortFunc(l.All, func(a, b Link) int {
		return cmp.Or(cmp.Compare(a.order, b.order), cmp.Compare(a.Name, b.Name))
	})
	l.byName = make(map[string]int, len(l.All))
	for i, link := range l.All {
		if l.byName[link.Name] = i; len(l.byName) <= i {
			return o.file.damagedf(o.Address, "group has two links named %.80q", link.Name)
		}
	}
	return nil
}

// An old group is a B-tree and a local heap. The tree leads to nodes of
// "SNOD", version 1, a byte of padding, a count (2) and entries:
//
//	L   the name's place in the heap
//	O   object header
//	4   2 for a soft link
//	4   padding
//	16  the first 4: the place of a soft link's path
func (l *Links) readSymbolTable(ctx context.Context, table *reader) error {
	f, tree, heapAddress := table.file, table.address(), table.address()
	if table.err != nil {
		return table.err
	}
	heap, seen := f.localHeap(ctx, heapAddress), newVisits(f)
	return f.walkTree1(ctx, tree, groupTree, anyLevel, f.lengthSize, seen, func(leaf node1, i int) error {
		address := leaf.child(i)
		r := f.symbolNode(ctx, address)
		seen.add(r, address, int64(len(r.data)))
		for r.err == nil && r.left() > 0 {
			name := heap.seek(int(r.length())).text(1)
			r.fail(heap.err)
			link := readSymbol(r, func(place int64) *reader { return heap.seek(int(place)) })
			link.Name = name
			l.add(r, link)
		}
		return r.err
	})
}

func (f *File) symbolSize() int { return f.lengthSize + f.offsetSize + 24 }

// symbolNode returns a reader of a node's entries.
func (f *File) symbolNode(ctx context.Context, address int64) *reader {
	r := f.read(ctx, "symbol table node", address, 8)
	r.signature("SNOD")
	r.version(1, 1)
	if size := int64(r.seek(6).uint16() * f.symbolSize()); r.err == nil {
		return f.read(ctx, r.what, address+8, size)
	}
	return r
}

// readSymbol reads what follows the name in an entry.
func readSymbol(r *reader, heapAt func(place int64) *reader) Link {
	link := Link{Address: r.address()}
	soft, _, place := r.uint32() == 2, r.uint32(), r.number(4)
	if r.skip(12); soft {
		path := heapAt(place)
		link.Kind, link.Path = SoftLink, path.text(1)
		r.fail(path.err)
	}
	return link
}

// A new group has link messages in its header, or in a heap. A record of the
// heap's index is the hash of a name (4) and an ID.
func (l *Links) readMessages(ctx context.Context, o *Object) error {
	if err := l.readCompact(ctx, o); err != nil {
		return err
	}
	return walkDense(ctx, o.open(ctx, linkInfoMessage), linkCounterSize, func(heap *fractalHeap, record *reader) error {
		return l.addMessage(heap.get(ctx, "link", record.seek(4)))
	})
}

const linkCounterSize = 8

func (l *Links) readCompact(ctx context.Context, o *Object) error {
	for _, m := range o.messages {
		if m.kind == linkMessage {
			if err := l.addMessage(m.open(ctx)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (l *Links) addMessage(r *reader) error {
	l.add(r, readLink(r))
	return r.err
}

// walkDense visits the records that a link info or attribute info message leads to.
func walkDense(ctx context.Context, info *reader, counterSize int, visit func(*fractalHeap, *reader) error) error {
	heap, tree, err := openDense(ctx, info, counterSize)
	if tree == nil {
		return err
	}
	return tree.walk(ctx, func(record *reader) error { return visit(heap, record) })
}

// openDense reads such a message. The tree is nil where there is none.
//
//	1  version
//	1  flags
//	   with bit 0: a counter of counterSize bytes
//	O  fractal heap, if any
//	O  its index by name
func openDense(ctx context.Context, info *reader, counterSize int) (*fractalHeap, *btree2, error) {
	info.version(0, 0)
	info.skip(info.byte() & 1 * counterSize)
	heapAddress, tree := info.address(), info.address()
	if info.err != nil || heapAddress == Undefined {
		return nil, nil, info.err
	}
	return info.file.fractalHeap(ctx, heapAddress), info.file.btree2(ctx, tree), nil
}

// A link message:
//
//	1    version
//	1    flags: bits 0-1, log2 of the width of the name's length
//	1    with bit 3: kind
//	8    with bit 2: order of creation
//	1    with bit 4: character set
//	1-8  length of the name, then the name
//	     an address; or a length (2) and a path; or a length, a byte, a file and a path
func readLink(r *reader) Link {
	r.version(1, 1)
	flags := r.byte()
	link := Link{Kind: LinkKind(r.uint(flags >> 3 & 1)), order: r.number(flags >> 2 & 1 * 8)}
	r.skip(flags >> 4 & 1)
	link.Name = string(r.bytes(int(r.number(1 << (flags & 3)))))
	switch link.Kind {
	case HardLink:
		link.Address = r.address()
	case SoftLink:
		link.Path = string(r.bytes(r.uint16()))
	case ExternalLink:
		r.skip(3)
		link.File, link.Path = r.text(1), r.text(1)
	}
	return link
}
