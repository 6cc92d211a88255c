package fs

import (
	"context"
	"sync"

	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

const (
	passthroughHandle = directHandle + 1
	minPassthrough    = 16 << 20
)

// passthrough lets the kernel read a local file by itself, where a file of the
// tree is all of it (the benchmark lone_npy). Those reads escape our check that
// the source is unchanged, so source.Whole gives only files that cannot change.
//
// The kernel fails an open whose kind differs from that of the file's other
// opens, so once one backing file could not be registered, none is tried again.
type passthrough struct {
	server *server

	mu    sync.Mutex
	byID  map[uint64]*backingFile
	ended bool
}

// A backingFile is one that the kernel holds for a node's open files.
type backingFile struct {
	id    int32
	opens int
}

// open answers OPEN with a backing file, if the file has one.
func (p *passthrough) open(ctx context.Context, id uint64, file node.File, out *fuse.OpenOut) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.byID[id] == nil && !p.ended && !p.server.tree.Remote {
		if err := fault.Guard(func() error { return p.register(ctx, id, file) }); err != nil && ctx.Err() == nil {
			p.ended = true
			p.server.tree.Log.Debugf("no passthrough: %v", err)
		}
	}
	backing := p.byID[id]
	if backing == nil {
		return false
	}
	backing.opens++
	*out = fuse.OpenOut{Fh: passthroughHandle, OpenFlags: fuse.FOPEN_PASSTHROUGH, BackingID: backing.id}
	return true
}

// register does nothing for a file that is not all of a local one.
func (p *passthrough) register(ctx context.Context, id uint64, file node.File) error {
	content, err := file.Content(ctx)
	if err != nil || content.Size() < minPassthrough {
		return err
	}
	local, err := source.Whole(ctx, content)
	if local == nil {
		return err
	}
	defer local.Close() // the kernel takes its own reference
	backing, errno := p.server.kernel.RegisterBackingFd(&fuse.BackingMap{Fd: int32(local.Fd())})
	if errno != 0 {
		return errno
	}
	if p.byID == nil {
		p.byID = map[uint64]*backingFile{}
	}
	p.byID[id] = &backingFile{id: backing}
	return nil
}

func (p *passthrough) release(in *fuse.ReleaseIn) {
	if in.Fh != passthroughHandle {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	backing := p.byID[in.NodeId]
	if backing.opens--; backing.opens == 0 {
		_ = p.server.kernel.UnregisterBackingFd(backing.id) // fails only once the mount has ended
		delete(p.byID, in.NodeId)
	}
}

// end turns passthrough off, unless backing files are open: those need their RELEASE.
func (p *passthrough) end() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.ended = p.ended || len(p.byID) == 0
	return len(p.byID) == 0
}
