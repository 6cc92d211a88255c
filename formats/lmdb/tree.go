package lmdb

import (
	"context"
	"encoding/binary"
	"errors"
	"math"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/names/element"
	"github.com/arrayfs/arrayfs/internal/storage/members"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// The file is pages of one size, and the first two are meta pages. As 64-bit
// little-endian machines write them:
//
//	page               meta page             database          node
//	0  8 its number    16  4 magic           0  4 page size    0 4 the value's size, or with
//	10 2 flags         20  4 version         4  2 flags        4 2 flags, a child's number
//	12 2 end of the    40  48 free pages     32 8 entries      6 2 the key's size
//	     offsets       88  48 main database  40 8 root page    8 key, then the value or
//	16 offsets of      144 8 transaction                         its first overflow page
//	   nodes, 2 each
//
// Of a value's overflow pages only the first has a header.
const (
	pageHeader, nodeHeader = 16, 8
	metaSize, databaseSize = 152, 48
	magic, version         = 0xbeefc0de, 1

	pageBranch, pageLeaf, pageMeta             = 1, 2, 8
	nodeOverflow, nodeDatabase, nodeDuplicates = 1, 2, 4
	databaseDuplicates                         = 4

	noPage                   = math.MaxUint64
	minPageSize, maxPageSize = 256, 64 << 10
	// maxDepth is LMDB's own limit.
	maxDepth = 32
)

func isMeta(b []byte) bool {
	return len(b) >= pageHeader+4 && le.Uint16(b[10:]) == pageMeta && le.Uint32(b[16:]) == magic
}

// isOtherMeta knows the meta page of 32-bit and big-endian machines, and of LMDB 1.
func isOtherMeta(b []byte) bool {
	return len(b) >= 28 && le.Uint32(b) == 0 &&
		(le.Uint32(b[12:]) == magic || binary.BigEndian.Uint32(b[16:]) == magic || le.Uint32(b[24:]) == magic)
}

type meta struct {
	pageSize    int64
	transaction uint64
	main        database
}

type database struct {
	flags         uint16
	entries, root uint64
}

func parseDatabase(b []byte) database {
	return database{le.Uint16(b[4:]), le.Uint64(b[32:]), le.Uint64(b[40:])}
}

func readMeta(ctx context.Context, src source.Source, off int64) (meta, error) {
	b, err := source.Read(ctx, src, off, metaSize)
	switch {
	case err != nil:
		return meta{}, err
	case !isMeta(b) && isOtherMeta(b) || isMeta(b) && le.Uint32(b[20:]) != version:
		return meta{}, source.Unsupportedf(src, "it is not a database of LMDB 0.9 from a 64-bit little-endian machine; convert it with mdb_dump and mdb_load")
	}
	m := meta{int64(le.Uint32(b[40:])), le.Uint64(b[144:]), parseDatabase(b[88:])}
	if !isMeta(b) || m.pageSize < minPageSize || m.pageSize > maxPageSize || m.pageSize&(m.pageSize-1) != 0 {
		return m, source.Damagedf(src, off, "this is no meta page of LMDB; fetch or copy it again")
	}
	return m, nil
}

// latestMeta returns the meta page of the last transaction. The other leads to old keys.
func latestMeta(ctx context.Context, src source.Source) (meta, error) {
	first, err := readMeta(ctx, src, 0)
	if err != nil {
		return first, err
	}
	second, err := readMeta(ctx, src, first.pageSize)
	if second.transaction > first.transaction {
		return second, err
	}
	return first, err
}

// A walker visits the keys of a tree in order. It goes on past a damaged page.
type walker struct {
	src      source.Source
	pageSize int64
	// pagesLeft ends a walk through pages that lead to each other.
	pagesLeft int64
	visit     func(path []byte, e members.Entry)
	damage    error // the first that it met
	path      []byte
}

func (w *walker) note(err error) error {
	if !errors.Is(err, fault.ErrDamaged) {
		return err
	}
	if w.damage == nil {
		w.damage = err
	}
	return nil
}

// database visits the keys of db, whose paths begin with prefix.
func (w *walker) database(ctx context.Context, db database, prefix string) (err error) {
	var keys uint64
	if db.root != noPage {
		keys, err = w.page(ctx, db.root, prefix, 1)
	}
	if err == nil && keys != db.entries && db.flags&databaseDuplicates == 0 {
		err = source.Damagedf(w.src, 0, "its tree holds %d keys of %d; fetch or copy it again", keys, db.entries)
	}
	return w.note(err)
}

// locate returns where a page begins, which may be past the end of a cut file.
func (w *walker) locate(page uint64) int64 { return int64(min(page, 1<<44)) * w.pageSize }

func (w *walker) page(ctx context.Context, number uint64, prefix string, depth int) (keys uint64, err error) {
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	off := w.locate(number)
	malformed := func() error {
		return source.Damagedf(w.src, off, "page %d is malformed, so keys may be missing; fetch or copy it again", number)
	}
	if err := source.CheckRange(w.src, off, w.pageSize); err != nil {
		return 0, err
	}
	if w.pagesLeft--; w.pagesLeft < 0 || depth > maxDepth {
		return 0, malformed()
	}
	page, err := source.Read(ctx, w.src, off, w.pageSize)
	if err != nil {
		return 0, err
	}
	kind, end := le.Uint16(page[10:])&(pageBranch|pageLeaf|pageMeta), int(le.Uint16(page[12:]))
	if le.Uint64(page) != number || kind != pageBranch && kind != pageLeaf || end > len(page) {
		return 0, malformed()
	}
	for i := pageHeader; i+2 <= end; i += 2 {
		at := int(le.Uint16(page[i:]))
		if at < end || at+nodeHeader > len(page) {
			return keys, malformed()
		}
		more := uint64(1)
		if kind == pageBranch {
			more, err = w.page(ctx, le.Uint64(page[at:])&(1<<48-1), prefix, depth+1)
		} else {
			err = w.leaf(ctx, page[at:], off+int64(at), prefix)
		}
		if keys += more; w.note(err) != nil {
			return keys, err
		}
	}
	return keys, nil
}

// leaf visits the node at the start of b, which lies at off and runs to the end of its page.
func (w *walker) leaf(ctx context.Context, b []byte, off int64, prefix string) error {
	size, flags, keyEnd := int64(le.Uint32(b)), le.Uint16(b[4:]), nodeHeader+int64(le.Uint16(b[6:]))
	stored := size
	if flags&nodeOverflow != 0 {
		stored = 8
	}
	named := flags == nodeDatabase
	if keyEnd+stored > int64(len(b)) || named && (size != databaseSize || prefix != "") {
		return source.Damagedf(w.src, off, "a key is malformed, and is left out; fetch or copy it again")
	}
	w.path = append(append(w.path[:0], prefix...), element.Escape(string(b[nodeHeader:keyEnd]))...)
	e := members.Entry{Offset: off + keyEnd, Size: size, Perm: 0o644}
	switch {
	case named:
		w.visit(w.path, members.Entry{Type: members.Directory, Perm: 0o755})
		return w.database(ctx, parseDatabase(b[keyEnd:]), string(w.path)+"/")
	case flags&nodeDuplicates != 0:
		e.Method = duplicates
	case flags&nodeOverflow != 0:
		e.Offset = w.locate(le.Uint64(b[keyEnd:])) + pageHeader
	}
	err := source.CheckRange(w.src, e.Offset, e.Size)
	if err != nil {
		e.Flags = members.Cut
	}
	w.visit(w.path, e)
	return err
}
