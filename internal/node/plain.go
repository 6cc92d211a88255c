package node

import (
	"fmt"
	"io/fs"
	"strconv"
	"strings"
	"time"

	"github.com/arrayfs/arrayfs/internal/lazy"
	"github.com/arrayfs/arrayfs/internal/source"
)

// DirAttr is the Attr of a directory that no source stores.
func DirAttr(modTime time.Time) Attr { return Attr{Mode: fs.ModeDir | 0o755, ModTime: modTime} }

// FileAttr is the Attr of a file that no source stores.
func FileAttr(size int64, modTime time.Time) Attr {
	return Attr{Mode: 0o644, Size: size, ModTime: modTime}
}

// ContentAttr is FileAttr for a file whose size only its content tells.
func ContentAttr(file File, modTime time.Time) (Attr, error) {
	content, err := file.Content()
	if err != nil {
		return Attr{}, err
	}
	return FileAttr(content.Size(), modTime), nil
}

// NewFile is a file that holds content.
func NewFile(content source.Source, modTime time.Time) File { return &plainFile{content, modTime} }

type plainFile struct {
	content source.Source
	modTime time.Time
}

func (f *plainFile) Attr() (Attr, error)             { return FileAttr(f.content.Size(), f.modTime), nil }
func (f *plainFile) Content() (source.Source, error) { return f.content, nil }

// NewLink is a symbolic link to target.
func NewLink(target string, modTime time.Time) Link { return &plainLink{target, modTime} }

type plainLink struct {
	target  string
	modTime time.Time
}

func (l *plainLink) Target() string { return l.target }

func (l *plainLink) Attr() (Attr, error) {
	return Attr{Mode: fs.ModeSymlink | 0o777, Size: int64(len(l.target)), ModTime: l.modTime}, nil
}

// A Child is an entry of a Fixed directory, made when it is asked for.
type Child struct {
	Name string
	// Type is fs.ModeDir, fs.ModeSymlink or 0.
	Type fs.FileMode
	Open func() (Node, error)
	// Unlisted children open by name only.
	Unlisted bool
	// Costly is set where Open or the node's Attr decodes, so that a listing skips both.
	Costly bool
}

// Ready is a Child whose node exists already.
func Ready(name string, n Node) Child {
	return Child{Name: name, Type: TypeOf(n), Open: func() (Node, error) { return n, nil }}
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

// Fixed is a directory of a few children.
type Fixed struct {
	ModTime  time.Time
	Children []Child
}

// Attr implements Node.
func (d *Fixed) Attr() (Attr, error) { return DirAttr(d.ModTime), nil }

// Lookup implements Dir.
func (d *Fixed) Lookup(name string) (Node, error) {
	for _, child := range d.Children {
		if child.Name == name {
			return child.Open()
		}
	}
	return nil, fs.ErrNotExist
}

// List implements Dir. A child that fails to open is listed all the same: its
// lookup gives the error.
func (d *Fixed) List(from int64, yield func(Entry) bool) error {
	for i := from; i < int64(len(d.Children)); i++ {
		child := d.Children[i]
		if child.Unlisted {
			continue
		}
		entry := Entry{Name: child.Name, Type: child.Type, Next: i + 1}
		if !child.Costly {
			if n, err := child.Open(); err == nil {
				entry.Node = n
			}
		}
		if !yield(entry) {
			break
		}
	}
	return nil
}

// Numbered is a directory of Count children, named 00000000 and so on, plus Suffix.
type Numbered struct {
	ModTime time.Time
	Count   int64
	Suffix  string
	// Type is that of every child.
	Type fs.FileMode
	// Open makes child i, and decodes nothing.
	Open func(i int64) (Node, error)
}

// Attr implements Node.
func (d *Numbered) Attr() (Attr, error) { return DirAttr(d.ModTime), nil }

// Lookup implements Dir.
func (d *Numbered) Lookup(name string) (Node, error) {
	digits, hasSuffix := strings.CutSuffix(name, d.Suffix)
	i, isNumber := ParseNumber(digits)
	if !hasSuffix || !isNumber || i >= d.Count {
		return nil, fs.ErrNotExist
	}
	return d.Open(i)
}

// List implements Dir.
func (d *Numbered) List(from int64, yield func(Entry) bool) error {
	for i := from; i < d.Count; i++ {
		entry := Entry{Name: Number(i) + d.Suffix, Type: d.Type, Next: i + 1}
		if n, err := d.Open(i); err == nil {
			entry.Node = n
		}
		if !yield(entry) {
			break
		}
	}
	return nil
}

// Number returns i as a name, padded to 8 digits.
func Number(i int64) string { return fmt.Sprintf("%08d", i) }

// ParseNumber undoes Number, and accepts no other spelling.
func ParseNumber(name string) (int64, bool) {
	i, err := strconv.ParseUint(name, 10, 63)
	return int64(i), err == nil && (len(name) == 8 || len(name) > 8 && name[0] != '0')
}

// Lazy is a directory that opens when it is first entered. If that fails it is
// still a directory, in which everything fails, and the next entry tries again.
func Lazy(modTime time.Time, open func() (Dir, error)) Dir {
	return &lazyDir{modTime: modTime, open: open}
}

type lazyDir struct {
	modTime time.Time
	open    func() (Dir, error)
	dir     lazy.Value[Dir]
}

func (d *lazyDir) Attr() (Attr, error) { return DirAttr(d.modTime), nil }

func (d *lazyDir) opened() (Dir, error) {
	dir, err := d.dir.Get(d.open)
	if err != nil {
		return nil, Unreadable(err)
	}
	return dir, nil
}

func (d *lazyDir) Lookup(name string) (Node, error) {
	dir, err := d.opened()
	if err != nil {
		return nil, err
	}
	return dir.Lookup(name)
}

func (d *lazyDir) List(from int64, yield func(Entry) bool) error {
	dir, err := d.opened()
	if err != nil {
		return err
	}
	return dir.List(from, yield)
}

// Resolve returns the directory behind a Lazy one, and any other as it is.
func Resolve(dir Dir) (Dir, error) {
	if d, ok := dir.(*lazyDir); ok {
		return d.opened()
	}
	return dir, nil
}
