package node

import (
	"context"
	"io/fs"
	"time"

	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// DirAttr is the Attr of a directory that no source stores. It leaves out what
// is deferred in origin, so that a path through a directory waits for nothing.
func DirAttr(origin source.Origin) Attr {
	return Attr{Mode: fs.ModeDir | 0o755&^origin.Denied, ModTime: origin.ModTime}
}

// FileAttr is the Attr of a file that no source stores.
func FileAttr(ctx context.Context, size int64, origin source.Origin) (Attr, error) {
	origin, err := origin.Resolve(ctx)
	return Attr{Mode: 0o644 &^ origin.Denied, Size: size, ModTime: origin.ModTime}, err
}

// ContentAttr is FileAttr for a file whose size only its content tells.
func ContentAttr(ctx context.Context, file File, origin source.Origin) (Attr, error) {
	content, err := file.Content(ctx)
	if err != nil {
		return Attr{}, err
	}
	return FileAttr(ctx, content.Size(), origin)
}

// NewFile is a file that holds content.
func NewFile(content source.Source, origin source.Origin) File { return &plainFile{content, origin} }

type plainFile struct {
	content source.Source
	origin  source.Origin
}

func (f *plainFile) Attr(ctx context.Context) (Attr, error) {
	return FileAttr(ctx, f.content.Size(), f.origin)
}
func (f *plainFile) Content(context.Context) (source.Source, error) { return f.content, nil }

// NewLink is a symbolic link to target.
func NewLink(target string, modTime time.Time) Link { return &plainLink{target, modTime} }

type plainLink struct {
	target  string
	modTime time.Time
}

func (l *plainLink) Target() string { return l.target }

func (l *plainLink) Attr(context.Context) (Attr, error) {
	return Attr{Mode: fs.ModeSymlink | 0o777, Size: int64(len(l.target)), ModTime: l.modTime}, nil
}
