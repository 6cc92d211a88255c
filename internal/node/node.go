// Package node is the contract between the tree, which package nodes builds,
// and the servers that show it: FUSE and io/fs. It also holds the plain
// directories and files that the tree is put together from.
//
// Nodes never change and are safe for concurrent use. The kernel may hold
// millions, so a node that stands for a member or a sample is a pointer and a
// number; whatever it decodes lives in the cache.
package node

import (
	"context"
	"io/fs"
	"time"

	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// A Node is a Dir, a File or a Link.
type Node interface {
	// Attr may decode the node, if its size needs that.
	Attr(ctx context.Context) (Attr, error)
}

// Attr is what stat shows.
type Attr struct {
	Mode    fs.FileMode
	Size    int64
	ModTime time.Time
	// Links counts the names of a file that has hard links, and LinkID is a
	// number that they share and no other file has, the same on every mount:
	// see LinkScope.
	// Both are zero for other nodes.
	Links  uint32
	LinkID uint64
}

// Origin returns what something that is made from the node inherits from it.
func (a Attr) Origin() source.Origin {
	return source.Origin{ModTime: a.ModTime, Denied: source.Denies(a.Mode)}
}

// A File has content.
type File interface {
	Node
	// Content is called for every read, so it is cheap. Its size is Attr's.
	Content(ctx context.Context) (source.Source, error)
}

// A Link is a symbolic link.
type Link interface {
	Node
	Target() string
}

// A Dir has named children.
type Dir interface {
	Node
	// Lookup returns a child, listed or not. An error that is fs.ErrNotExist
	// means that there is none; unless it is that very value, it is logged.
	// The caller handles the suffix ".d".
	Lookup(ctx context.Context, name string) (Node, error)
	// List calls yield with each entry from position from on, until it returns
	// false. The first position is 0, and the order never changes.
	List(ctx context.Context, from int64, yield func(Entry) bool) error
}

// A LinkScope is a directory below which hard links lie. It cannot tell itself
// from a like one elsewhere in the tree, so a server that uses LinkID calls At.
type LinkScope interface {
	// At returns the same directory, with LinkIDs that depend on place, which is
	// a hash of its path.
	At(place uint64) Dir
}

// A Doubtful directory may lack names that it should have, as in an archive that is cut short.
type Doubtful interface {
	// ProveAbsent takes a name that Lookup does not find, and fails if it may
	// have been there.
	ProveAbsent(ctx context.Context, name string) error
}

// An Entry is one name in a listing.
type Entry struct {
	Name string
	// Type is fs.ModeDir, fs.ModeSymlink or 0.
	Type fs.FileMode
	// Node is the child, or nil where making it or its Attr would decode.
	Node Node
	// Next is the position that resumes the listing after this entry.
	Next int64
}

// TypeOf returns fs.ModeDir, fs.ModeSymlink or 0.
func TypeOf(n Node) fs.FileMode {
	switch n.(type) {
	case Dir:
		return fs.ModeDir
	case Link:
		return fs.ModeSymlink
	}
	return 0
}
