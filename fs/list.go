package fs

import (
	"context"
	"io/fs"
	"sync"
	"unsafe"

	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/node"
)

const (
	// dots counts "." and "..", which come before a directory's own positions.
	dots = 2
	// maxName is the longest name that every kernel takes in a listing.
	maxName = 1024
	// entryOverhead is what READDIRPLUS spends on an entry besides its name.
	entryOverhead = int(unsafe.Sizeof(fuse.EntryOut{})) + 24
)

// A listed entry has a node only where its attributes cost no decoding.
type listed struct {
	node.Entry
	attr     node.Attr
	position int64 // from which a listing begins with it
}

// A batch is the entries of one reply.
type batch struct{ entries []listed }

var batches = sync.Pool{New: func() any { return new(batch) }}

func (b *batch) release() {
	clear(b.entries)
	b.entries = b.entries[:0]
	batches.Put(b)
}

// gather lists as much of dir, from the kernel's offset on, as fits room bytes.
func gather(ctx context.Context, dir node.Dir, offset int64, room int) (*batch, error) {
	b := batches.Get().(*batch)
	var tooLong error
	position := offset - dots
	add := func(entry node.Entry) bool {
		if len(entry.Name) > maxName {
			tooLong = fault.Unsupportedf("the name %.60q... is longer than the kernel's %d bytes; use arrayfs ls and cat", entry.Name, maxName)
			return false
		}
		if room -= entryOverhead + (len(entry.Name)+7)&^7; room < 0 {
			return false
		}
		item := listed{Entry: entry, position: position}
		position = entry.Next
		if entry.Node != nil {
			var err error
			if item.attr, err = entry.Node.Attr(ctx); err != nil {
				item.Node = nil // its lookup gives the error
			}
		}
		b.entries = append(b.entries, item)
		return true
	}
	for at := offset; at < dots; at++ {
		add(node.Entry{Name: ".."[:at+1], Type: fs.ModeDir, Next: at + 1 - dots})
	}
	err := dir.List(ctx, max(offset-dots, 0), add)
	if err == nil && len(b.entries) == 0 {
		err = tooLong
	}
	if err != nil {
		b.release()
		return nil, node.Unreadable(err)
	}
	return b, nil
}

func (s *server) ReadDirPlus(interrupt <-chan struct{}, in *fuse.ReadIn, out *fuse.DirEntryList) fuse.Status {
	parent := s.table.get(in.NodeId)
	if in.Offset == 0 {
		parent.next.Store(0)
	}
	return s.list(interrupt, in, func(entry fuse.DirEntry, who identity, item listed) {
		reply := out.AddDirLookupEntry(entry)
		if item.Node == nil {
			return // node id 0: the kernel looks it up if it needs to
		}
		s.enter(who, found{item.Node, item.attr}, place{uint32(in.NodeId), item.Name, item.position}, reply)
		if item.Type.IsRegular() {
			if previous := parent.next.Swap(uint32(reply.NodeId)); previous != 0 {
				s.table.slot(previous).next.Store(uint32(reply.NodeId))
			}
		}
	})
}

func (s *server) ReadDir(interrupt <-chan struct{}, in *fuse.ReadIn, out *fuse.DirEntryList) fuse.Status {
	return s.list(interrupt, in, func(entry fuse.DirEntry, _ identity, _ listed) { out.AddDirEntry(entry) })
}

// list calls add with the entries of one reply, all of which fit it.
func (s *server) list(interrupt <-chan struct{}, in *fuse.ReadIn, add func(fuse.DirEntry, identity, listed)) fuse.Status {
	parent := s.table.get(in.NodeId)
	self := parent.identity() // now: if the reader gives up, the slot may be another node's later
	dir, offset, room := parent.node.(node.Dir), int64(in.Offset), int(in.Size)
	b, err := handle(s, interrupt, &in.InHeader, func(ctx context.Context) (*batch, error) { return gather(ctx, dir, offset, room) })
	if err != nil {
		return s.fail(err)
	}
	defer b.release()
	for _, item := range b.entries {
		who := self
		if item.Name != "." {
			who = who.child(item.Name, item.attr)
		}
		add(fuse.DirEntry{Name: item.Name, Mode: unixMode(item.Type), Ino: who.inode, Off: uint64(item.Next + dots)}, who, item)
	}
	return fuse.OK
}
