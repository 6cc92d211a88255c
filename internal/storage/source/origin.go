package source

import (
	"context"
	"io/fs"
	"time"

	"github.com/arrayfs/arrayfs/internal/resources/lazy"
)

// An Origin is what a file inherits from the files that it is made from: it is
// as new as the newest of them, and as closed as the most closed.
type Origin struct {
	// ModTime is when the newest was written, or zero.
	ModTime time.Time
	// Denied holds the permission bits, of group and others, that any of them withholds.
	Denied fs.FileMode

	pending *pendingOrigin
}

// A pendingOrigin stands for files that it costs something to find.
type pendingOrigin struct {
	find  func(context.Context) (Origin, error)
	found lazy.Value[Origin]
}

// DeferredOrigin is the origin that find returns. Only Resolve calls find, so
// that opening a dataset does not wait for the status of each of its chunks.
func DeferredOrigin(find func(context.Context) (Origin, error)) Origin {
	return Origin{pending: &pendingOrigin{find: find}}
}

// With returns the origin of something that is made from both.
func (o Origin) With(other Origin) Origin {
	if other.ModTime.After(o.ModTime) {
		o.ModTime = other.ModTime
	}
	o.Denied |= other.Denied
	switch a, b := o.pending, other.pending; {
	case a == nil:
		o.pending = b
	case b != nil && b != a:
		o.pending = &pendingOrigin{find: func(ctx context.Context) (Origin, error) {
			first, err := Origin{pending: a}.Resolve(ctx)
			first.pending = b
			return first, err
		}}
	}
	return o
}

// Resolve returns the origin with its deferred parts included.
func (o Origin) Resolve(ctx context.Context) (Origin, error) {
	p := o.pending
	if p == nil {
		return o, nil
	}
	found, err := p.found.Get(ctx, func(ctx context.Context) (Origin, error) {
		found, err := p.find(ctx)
		if err != nil {
			return found, err
		}
		return found.Resolve(ctx)
	})
	o.pending = nil
	return o.With(found), err
}

// Denies returns what a file's or a directory's mode withholds from group and
// others: all of a class's bits, unless it may read the file or enter the directory.
func Denies(mode fs.FileMode) (denied fs.FileMode) {
	needed := fs.FileMode(0o004)
	if mode.IsDir() {
		needed = 0o001
	}
	for _, shift := range []int{0, 3} {
		if mode&(needed<<shift) == 0 {
			denied |= 0o007 << shift
		}
	}
	return denied
}

// OriginOfDir returns the time of dir itself, and what it and the directories
// above it deny. A Dir that knows them is Described.
func OriginOfDir(dir Dir) Origin {
	if d, ok := dir.(Described); ok {
		return d.Traits().Origin
	}
	return Origin{}
}

// Surveyed is a Dir that can tell the origin of all that it holds.
type Surveyed interface {
	// Survey covers every file and directory below it, at a bounded cost.
	// Where it cannot see them all it gives the present time, which is never stale.
	Survey(ctx context.Context) (Origin, error)
}

// OriginBelow returns the origin of something that is made from all the files
// below dir, such as an array with a file for each chunk. It is deferred.
func OriginBelow(dir Dir) Origin {
	return DeferredOrigin(func(ctx context.Context) (Origin, error) {
		if surveyed, ok := dir.(Surveyed); ok {
			return surveyed.Survey(ctx)
		}
		return Origin{ModTime: time.Now()}, nil
	})
}

// Origin returns that of the place's file, or of all that its directory holds.
func (p Place) Origin() Origin {
	if p.File == nil {
		return OriginBelow(p.Dir)
	}
	return TraitsOf(p.File).Origin
}

// MadeFrom returns src, as bytes that also depend on files of another origin.
func MadeFrom(src Source, origin Origin) Source {
	return &derived{section{src: src, size: src.Size()}, origin}
}

type derived struct {
	section
	origin Origin
}

func (d *derived) Key() string { return KeyOf(d.src) }

func (d *derived) Traits() Traits {
	traits := d.section.Traits()
	traits.Origin = traits.With(d.origin)
	return traits
}
