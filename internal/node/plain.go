package node

import (
	"io/fs"
	"time"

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
