package fs

import (
	"hash/maphash"
	"math"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/cespare/xxhash/v2"

	"github.com/arrayfs/arrayfs/internal/node"
)

// An identity tells a node from all others.
type identity struct {
	// inode is st_ino. It is a hash of the path, so it is the same on every mount.
	inode uint64
	// check is a second hash, with a secret seed, so that names whose inode
	// numbers collide are still two nodes.
	check uint32
}

var checkSeed = maphash.MakeSeed()

// child returns the identity of a name in a directory. Hard links share one.
func (dir identity) child(name string, attr node.Attr) identity {
	if attr.LinkID != 0 {
		return identity{inode: inodeOf(attr.LinkID), check: uint32(attr.LinkID)}
	}
	return identity{
		inode: inodeOf(scramble(dir.inode) + xxhash.Sum64String(name)),
		check: uint32(scramble(uint64(dir.check)) + maphash.String(checkSeed, name)),
	}
}

// inodeOf avoids 0, the root's 1, and what a signed integer would show as negative.
func inodeOf(hash uint64) uint64 { return max(scramble(hash)>>1, 2) }

func scramble(x uint64) uint64 {
	const golden = 0x9E3779B97F4A7C15
	x = (x ^ x>>32) * golden
	x = (x ^ x>>29) * golden
	return x ^ x>>32
}

// A slot holds a node for as long as the kernel does. Its 64 bytes are most
// of what a listed file costs.
type slot struct {
	node       node.Node
	inode      uint64
	check      uint32
	generation atomic.Uint32 // counts the slot's uses, so that no node id is used twice
	lookups    uint32        // that the kernel has not forgotten
	chain      uint32        // the next slot in the bucket, or in the free list
	next       atomic.Uint32 // a file's next in its listing; a directory's last listed
	prefetch   atomic.Uint32 // a prefetchState
	parent     uint32        // the slot of the directory where it was last seen
	label      uint32        // one more than a numbered directory's number, or than the place in fieldNames of a file in one
	position   int64         // of a file in that directory's listing; those of flat/ need all the bits
}

func (s *slot) identity() identity { return identity{s.inode, s.check} }

const (
	slotsPerPage = 1 << 12
	rootSlot     = 1 // FUSE_ROOT_ID; slot 0 stands for none
	// longBit is set in the id of a long file, so that OPEN need not ask for its size.
	longBit = 1 << 63
)

// A table maps node ids to nodes. An id is a slot's generation and its number.
// Reading a slot takes no lock: the kernel forgets no node that it is asking about.
type table struct {
	pages atomic.Pointer[[]*[slotsPerPage]slot]

	mu      sync.Mutex
	buckets []uint32 // by inode number; the length is a power of two
	used    uint32   // slots ever handed out
	free    uint32
	live    int
	// dirNames are by slot. Files are far more, and their names can be listed again.
	dirNames map[uint32]string
	// fieldNames are the first names seen in numbered directories, which mostly repeat a few.
	fieldNames []string
}

func newTable(root node.Dir) *table {
	t := &table{buckets: make([]uint32, slotsPerPage), used: rootSlot, dirNames: map[uint32]string{}}
	t.pages.Store(&[]*[slotsPerPage]slot{new([slotsPerPage]slot)})
	t.remember(identity{inode: 1}, root, place{})
	t.slot(rootSlot).lookups = math.MaxUint32
	return t
}

func (t *table) slot(number uint32) *slot {
	return &(*t.pages.Load())[number/slotsPerPage][number%slotsPerPage]
}

// get returns the slot of an id that the kernel holds.
func (t *table) get(id uint64) *slot { return t.slot(uint32(id)) }

func (t *table) idOf(number uint32) uint64 {
	return uint64(t.slot(number).generation.Load())<<32&^longBit | uint64(number)
}

func (t *table) bucket(inode uint64) *uint32 { return &t.buckets[inode&uint64(len(t.buckets)-1)] }

// find returns the number of the slot with an identity, or 0. The caller holds mu.
func (t *table) find(who identity) uint32 {
	number := *t.bucket(who.inode)
	for number != 0 && t.slot(number).identity() != who {
		number = t.slot(number).chain
	}
	return number
}

// known returns the node that the kernel holds under an identity, or nil.
func (t *table) known(who identity) node.Node {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.slot(t.find(who)).node
}

// A place is where a lookup or a listing found a node.
type place struct {
	parent   uint32
	name     string
	position int64 // 0 for a lookup
}

// remember counts one lookup of n, and returns its id.
func (t *table) remember(who identity, n node.Node, at place) uint64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	number := t.find(who)
	if number == 0 {
		number = t.allocate()
		s, bucket := t.slot(number), t.bucket(who.inode)
		s.node, s.inode, s.check = n, who.inode, who.check
		s.chain, *bucket = *bucket, number
		s.parent, s.position = at.parent, at.position
		if _, isDir := n.(node.Dir); isDir {
			t.dirNames[number] = strings.Clone(at.name) // it may lie in a mapping
			if i, isNumbered := node.ParseNumber(at.name); isNumbered && i < math.MaxUint32 {
				s.label = uint32(i + 1)
			}
		} else if t.slot(at.parent).label != 0 {
			s.label = t.fieldLabel(at.name)
		}
	} else if at.position != 0 {
		t.slot(number).parent, t.slot(number).position = at.parent, at.position
	}
	if s := t.slot(number); s.lookups < math.MaxUint32 { // a full count stays for good
		s.lookups++
	}
	return t.idOf(number)
}

func (t *table) fieldLabel(name string) uint32 {
	const maxNames = 256
	i := slices.Index(t.fieldNames, name)
	if i < 0 && len(t.fieldNames) < maxNames {
		i, t.fieldNames = len(t.fieldNames), append(t.fieldNames, strings.Clone(name))
	}
	return uint32(i + 1)
}

func (t *table) allocate() uint32 {
	if t.live++; t.live > len(t.buckets) {
		t.grow()
	}
	if number := t.free; number != 0 {
		t.free = t.slot(number).chain
		return number
	}
	if pages := *t.pages.Load(); int(t.used) == len(pages)*slotsPerPage {
		pages = append(pages, new([slotsPerPage]slot))
		t.pages.Store(&pages)
	}
	t.used++
	return t.used - 1
}

func (t *table) grow() {
	t.buckets = make([]uint32, 2*len(t.buckets))
	for number := range t.used {
		if s := t.slot(number); s.node != nil {
			bucket := t.bucket(s.inode)
			s.chain, *bucket = *bucket, number
		}
	}
}

// forget takes back lookups, and frees the slot with the last.
func (t *table) forget(id, lookups uint64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	s := t.get(id)
	if s.lookups == math.MaxUint32 {
		return
	}
	if s.lookups -= uint32(lookups); s.lookups > 0 {
		return
	}
	link := t.bucket(s.inode)
	for *link != uint32(id) {
		link = &t.slot(*link).chain
	}
	*link = s.chain
	s.node, s.chain, t.free = nil, t.free, uint32(id)
	delete(t.dirNames, uint32(id))
	s.generation.Add(1)
	s.label = 0
	s.next.Store(0)
	s.prefetch.Store(0)
	t.live--
}

// peek returns what a slot holds now, for a caller that no request protects.
func (t *table) peek(number uint32) (node.Node, place) {
	t.mu.Lock()
	defer t.mu.Unlock()
	s := t.slot(number)
	return s.node, place{s.parent, t.dirNames[number], s.position}
}

// fieldOf returns the name of a file in a numbered directory, or "", with that one's number and parent.
func (t *table) fieldOf(file uint32) (parent uint32, number int64, name string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	s := t.slot(file)
	dir := t.slot(s.parent)
	if s.label == 0 || dir.label == 0 {
		return 0, 0, ""
	}
	return dir.parent, int64(dir.label - 1), t.fieldNames[s.label-1]
}

// dirAt is peek for a directory and its identity.
func (t *table) dirAt(number uint32) (dir node.Dir, who identity, ok bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	dir, ok = t.slot(number).node.(node.Dir)
	return dir, t.slot(number).identity(), ok
}

// slotOf returns the number of the slot with an identity, or 0.
func (t *table) slotOf(who identity) uint32 {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.find(who)
}

// dirPath returns a directory's path from the root, unless a part has been forgotten.
func (t *table) dirPath(number uint32) (string, bool) {
	const maxPath = 4096
	name := "."
	for number != rootSlot {
		_, at := t.peek(number)
		if at.name == "" || len(name) > maxPath {
			return "", false
		}
		name, number = path.Join(at.name, name), at.parent
	}
	return name, true
}

func (t *table) count() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.live
}
