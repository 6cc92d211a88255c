package fs

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/arrayfs/arrayfs/internal/mounts"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// An Overlay is the directory that takes what programs write in a mount.
//
// The tree is mounted at lowerDir, an overlay file system is mounted over that
// at the mount point, and the first mount is then detached. So the mount table
// has one line, and however that is unmounted, the tree's mount ends with it.
type Overlay struct {
	dir string
	// lock keeps a second mount from dir, which overlayfs itself would allow.
	lock *os.File
}

// The directories in an overlay.
const (
	// UpperDir holds the files that were written, under their paths in the mount.
	UpperDir = "upper"
	workDir  = ".work"
	lowerDir = ".lower"
)

// OpenOverlay makes dir if it is missing, and reserves it for one mount, which
// closes it when it ends.
func OpenOverlay(dir string) (*Overlay, error) {
	o, err := openOverlay(dir)
	if err != nil {
		return nil, fmt.Errorf("%w with the overlay %s: %w", ErrCannotMount, dir, err)
	}
	return o, nil
}

func openOverlay(dir string) (*Overlay, error) {
	dir, err := mounts.RealPath(dir)
	if err != nil {
		return nil, err
	}
	for _, name := range []string{UpperDir, workDir} {
		if err := os.MkdirAll(filepath.Join(dir, name), 0o755); err != nil {
			return nil, fmt.Errorf("%w; choose a directory that you may write to", err)
		}
	}
	lock, err := os.Open(filepath.Join(dir, workDir))
	if err != nil {
		return nil, fmt.Errorf("%w; choose a directory of your own", err)
	}
	// The server of a mount that has just ended takes a moment to let go.
	// Any other error is that of a file system without locks.
	for start := time.Now(); errors.Is(unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB), unix.EWOULDBLOCK); time.Sleep(10 * time.Millisecond) {
		if time.Since(start) > 3*time.Second {
			lock.Close()
			return nil, errors.New("another mount writes to it; end that one (`arrayfs status` lists them), or give each mount a directory of its own")
		}
	}
	return &Overlay{dir, lock}, nil
}

// Close frees the directory for another mount.
func (o *Overlay) Close() error { return o.lock.Close() }

// mountOverlaid serves the tree at point, under options.Overlay.
func mountOverlaid(tree *node.Tree, point string, options Options) (*Server, error) {
	o := options.Overlay
	// Its mode is the root's. The tree sees every reader as the user who mounted, and so keeps nobody out.
	mode := fs.FileMode(0o700)
	if options.AllowOther {
		mode = 0o755
	}
	if err := options.applyTo(filepath.Join(o.dir, UpperDir), mode); err != nil {
		return nil, fmt.Errorf("%w; choose an overlay directory of your own", err)
	}
	lower, err := mounts.Prepare(filepath.Join(o.dir, lowerDir))
	if err != nil {
		return nil, err
	}
	defer os.Remove(lower)
	handler := newServer(tree, lower)
	handler.overlayDir = o.dir
	s, err := start(handler, options)
	if err != nil {
		return nil, err
	}
	err = o.mount(point, mounts.OverlayPrefix+mounts.Name(tree.Sources), options)
	below := *s.entry.Load()
	if above, ok := mounts.AtRealPath(point); ok {
		s.entry.Store(&above)
	}
	if err := errors.Join(err, below.Unmount(true)); err != nil {
		return nil, errors.Join(err, s.Unmount())
	}
	go func() {
		<-s.done
		o.Close()
	}()
	return s, nil
}

// whiteoutPrefix begins the names by which fuse-overlayfs marks a deletion. It
// asks for them everywhere, and their absence is no mistake to log.
const whiteoutPrefix = ".wh."

// lookupForOverlay is Lookup below an overlay.
func (s *server) lookupForOverlay(ctx context.Context, dir node.Dir, name string) (node.Node, error) {
	if name == mounts.StatusDir {
		return statusDir{s}, nil
	}
	n, err := s.tree.Lookup(ctx, dir, name)
	if node.Absent(err) && strings.HasPrefix(name, whiteoutPrefix) {
		return nil, fs.ErrNotExist
	}
	return n, err
}

// A statusDir tells the status through an overlay, which passes no ioctl on.
type statusDir struct{ server *server }

func (statusDir) Attr(context.Context) (node.Attr, error) { return node.DirAttr(source.Origin{}), nil }

func (statusDir) List(context.Context, int64, func(node.Entry) bool) error { return nil }

func (d statusDir) Lookup(_ context.Context, name string) (node.Node, error) {
	if strings.HasPrefix(name, whiteoutPrefix) {
		return nil, fs.ErrNotExist
	}
	status := d.server.status()
	status.Source = mounts.Name(d.server.tree.Sources)
	text, err := json.Marshal(status)
	return node.NewFile(source.Bytes(name, text), source.Origin{}), err
}
