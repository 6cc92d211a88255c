package fs

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/mounts"
	"github.com/arrayfs/arrayfs/internal/node"
)

const (
	// forever is how long the kernel may keep names and attributes: the tree never changes.
	forever   = 10 * 365 * 24 * time.Hour
	maxRead   = mounts.MaxRead
	blockSize = 4096
)

// A server answers the kernel. Round trips are what a mount costs, so it
// refuses with ENOSYS, as the embedded default does, every request that the
// kernel then stops sending: OPENDIR, FLUSH, ACCESS, GETXATTR, LSEEK, and in
// time OPEN. Its methods run concurrently.
type server struct {
	fuse.RawFileSystem
	tree   *node.Tree
	table  *table
	owner  fuse.Owner
	umask  fs.FileMode
	kernel *fuse.Server
	point  string
	// overlayDir is set where the mount is the lower layer of an overlay, and has no path.
	overlayDir string

	watchdog     watchdog
	slowFailures slowFailures
	prefetcher   prefetcher
	credit       openCredit
	passthrough  passthrough
	stats        stats
	// Once these are set, the kernel opens and closes files without a request.
	openRefused, flushRefused atomic.Bool
}

func newServer(tree *node.Tree, point string) *server {
	s := &server{
		RawFileSystem: fuse.NewDefaultRawFileSystem(),
		tree:          tree,
		point:         point,
		table:         newTable(tree.Root),
	}
	s.prefetcher.server, s.passthrough.server = s, s
	s.watchdog.ctx = tree.Context()
	s.stats.started = time.Now()
	return s
}

func (s *server) Init(kernel *fuse.Server) { s.kernel = kernel }

// onLinux tells Linux from gVisor, by a capability that Linux has had since 3.9.
func (s *server) onLinux() bool { return s.kernelHas(fuse.CAP_READDIRPLUS) }

func (s *server) Forget(id, lookups uint64) { s.table.forget(id, lookups) }

// found is a node with its attributes.
type found struct {
	node node.Node
	attr node.Attr
}

func stat(ctx context.Context, n node.Node) (found, error) {
	attr, err := n.Attr(ctx)
	return found{n, attr}, node.Unreadable(err)
}

func (s *server) Lookup(interrupt <-chan struct{}, in *fuse.InHeader, name string, out *fuse.EntryOut) fuse.Status {
	parent := s.table.get(in.NodeId)
	dir, who := parent.node.(node.Dir), parent.identity()
	child, err := handle(s, interrupt, in, func(ctx context.Context) (found, error) {
		if strings.HasSuffix(name, node.OpenSuffix) {
			if n := s.table.known(who.child(name, node.Attr{})); n != nil {
				return stat(ctx, n)
			}
		}
		n, err := s.lookup(ctx, dir, name)
		if err != nil {
			return found{}, err
		}
		return stat(ctx, n)
	})
	switch {
	case err == nil:
		s.enter(who.child(name, child.attr), child, place{parent: uint32(in.NodeId), name: name}, out)
	case node.Absent(err):
		if !node.PlainlyAbsent(err) {
			s.record(err)
		}
		if !s.onLinux() { // gVisor takes node id 0 for a file
			return fuse.ENOENT
		}
		out.SetEntryTimeout(forever) // with node id 0, the kernel remembers the absence
	default:
		return s.fail(err)
	}
	return fuse.OK
}

func (s *server) lookup(ctx context.Context, dir node.Dir, name string) (node.Node, error) {
	if s.overlayDir != "" {
		return s.lookupForOverlay(ctx, dir, name)
	}
	return s.tree.Lookup(ctx, dir, name)
}

// enter hands a node to the kernel, which holds it until it says FORGET.
func (s *server) enter(who identity, child found, at place, out *fuse.EntryOut) {
	if scope, ok := child.node.(node.LinkScope); ok {
		child.node = scope.At(who.inode)
	}
	out.NodeId = s.table.remember(who, child.node, at)
	if child.attr.Size >= longFile {
		out.NodeId |= longBit
	}
	out.SetEntryTimeout(forever)
	out.SetAttrTimeout(forever)
	s.describe(who.inode, child.attr, &out.Attr)
}

func (s *server) GetAttr(interrupt <-chan struct{}, in *fuse.GetAttrIn, out *fuse.AttrOut) fuse.Status {
	held := s.table.get(in.NodeId)
	n := held.node
	attr, err := handle(s, interrupt, &in.InHeader, func(ctx context.Context) (node.Attr, error) { return n.Attr(ctx) })
	if err != nil {
		return s.fail(err)
	}
	out.SetTimeout(forever)
	s.describe(held.inode, attr, &out.Attr)
	return fuse.OK
}

func (s *server) describe(inode uint64, attr node.Attr, out *fuse.Attr) {
	*out = fuse.Attr{
		Ino:     inode,
		Size:    uint64(attr.Size),
		Blocks:  (uint64(attr.Size) + 511) / 512,
		Mode:    unixMode(masked(attr.Mode, s.umask)),
		Nlink:   max(attr.Links, 1), // for a directory 1 means unknown, so find does not trust it
		Owner:   s.owner,
		Blksize: blockSize,
	}
	if attr.Size >= longFile {
		out.Blksize = maxRead // many programs size their buffers by it
	}
	if !attr.ModTime.IsZero() {
		out.SetTimes(&attr.ModTime, &attr.ModTime, &attr.ModTime)
	}
}

var modeBits = [...]struct {
	portable fs.FileMode
	unix     uint32
}{{fs.ModeSetuid, syscall.S_ISUID}, {fs.ModeSetgid, syscall.S_ISGID}, {fs.ModeSticky, syscall.S_ISVTX}}

func unixMode(mode fs.FileMode) uint32 {
	bits := uint32(mode.Perm())
	for _, bit := range modeBits {
		if mode&bit.portable != 0 {
			bits |= bit.unix
		}
	}
	switch mode.Type() {
	case fs.ModeDir:
		return bits | syscall.S_IFDIR
	case fs.ModeSymlink:
		return bits | syscall.S_IFLNK
	}
	return bits | syscall.S_IFREG
}

func (s *server) Readlink(interrupt <-chan struct{}, in *fuse.InHeader) ([]byte, fuse.Status) {
	link := s.table.get(in.NodeId).node.(node.Link)
	target, err := handle(s, interrupt, in, func(context.Context) (string, error) { return link.Target(), nil })
	if err != nil {
		return nil, s.fail(err)
	}
	if len(target) >= os.Getpagesize() { // a longer reply would be refused, and the reader left waiting
		return nil, s.fail(fault.Unsupportedf("a symbolic link to %.60q... is %d bytes long, which the kernel does not allow", target, len(target)))
	}
	return []byte(target), fuse.OK
}

// StatFs shows a full disk the size of the sources.
func (s *server) StatFs(interrupt <-chan struct{}, in *fuse.InHeader, out *fuse.StatfsOut) fuse.Status {
	var size int64
	if s.tree.Size != nil {
		var err error
		if size, err = handle(s, interrupt, in, s.tree.Size); errors.Is(err, errReaderLeft) { // After other errors df does without a size.
			return s.fail(err)
		}
	}
	*out = fuse.StatfsOut{
		Blocks:  uint64(size/blockSize + 1), // df hides a file system of no blocks
		Files:   uint64(s.table.count()),
		Bsize:   blockSize,
		Frsize:  blockSize,
		NameLen: 255,
	}
	return fuse.OK
}
