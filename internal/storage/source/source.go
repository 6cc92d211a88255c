// Package source gives random access to bytes, wherever they lie: a local
// file, a range of another source, memory, or something decoded on demand.
//
// Start at Source and Dir. Every source and directory is safe for concurrent
// use and needs no closing: descriptors and mappings belong to a Local.
package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/arrayfs/arrayfs/internal/fault"
)

// A Source is a run of bytes that never changes. ReadAt is short only at the
// end, with io.EOF; bytes that cannot be given exactly are another error.
//
// Lender, Prefetcher, Bounder, Measurer, Keyed and Described are optional, faster paths.
type Source interface {
	ReadAt(ctx context.Context, p []byte, off int64) (int, error)
	// Size is the length in bytes. See Traits.Sequential for its cost.
	Size() int64
	// Name tells a person which bytes these are. It holds no credentials.
	Name() string
}

// Traits say what reading a source costs.
type Traits struct {
	// Decoded says why the bytes need decoding, such as "zstd chunks". It is
	// empty where they are served as stored.
	Decoded string
	// Remote is set where a read may wait for a network.
	Remote bool
	// Sequential is set where the first call of Size costs a pass over the
	// source. Scan it in order until io.EOF and ask for its size afterwards.
	Sequential bool
	// Retracted is set once that pass has met a checksum which condemns bytes
	// that it may have given already. Reads of them fail from then on.
	Retracted bool
	// Failure is the latest transient failure to read it, or nil. See Undisturbed.
	Failure *Failure
	// Nesting counts the archives that the bytes lie inside.
	Nesting int
	// Origin covers every file that the bytes are made from.
	Origin
}

// Include adds what one part of a source passes on to the whole.
func (t *Traits) Include(part Traits) {
	t.Remote, t.Decoded = t.Remote || part.Remote, cmp.Or(t.Decoded, part.Decoded)
	t.Origin = t.With(part.Origin)
}

// Described is a source that knows its traits.
type Described interface{ Traits() Traits }

// TraitsOf returns the traits of src, which are zero for plain memory.
func TraitsOf(src Source) Traits {
	if d, ok := src.(Described); ok {
		return d.Traits()
	}
	return Traits{}
}

// DecodedFrom returns the traits of bytes of a known size that are decoded from src.
func DecodedFrom(src Source, why string) Traits {
	traits := TraitsOf(src)
	traits.Decoded, traits.Sequential = why, false
	return traits
}

// Keyed is a source that can be recognised in a later process.
type Keyed interface {
	// Key differs whenever the bytes may differ. It is empty if unknown.
	Key() string
}

// KeyOf returns the key under which facts about src may be saved, or "".
func KeyOf(src Source) string {
	if k, ok := src.(Keyed); ok {
		return k.Key()
	}
	return ""
}

// Prefetcher is a source that gains from knowing what will be read next.
type Prefetcher interface {
	// Prefetch starts fetching a range and does not wait for it.
	Prefetch(off, n int64)
}

// Prefetch tells src that a range will be read soon.
func Prefetch(src Source, off, n int64) {
	if p, ok := src.(Prefetcher); ok {
		p.Prefetch(off, n)
	}
}

// Damagedf reports damage at an offset of src.
func Damagedf(src Source, off int64, format string, args ...any) error {
	return fault.Damagedf("%s: offset %d: %w", src.Name(), off, fmt.Errorf(format, args...))
}

// Unsupportedf reports something in src that arrayfs does not read.
func Unsupportedf(src Source, format string, args ...any) error {
	return fault.Unsupportedf("%s: %w", src.Name(), fmt.Errorf(format, args...))
}

func cutShort(src Source, off, n int64) error {
	return Damagedf(src, off, "%d bytes are needed here, but it is cut short at %d; fetch or copy it again", n, src.Size())
}

// CheckRange reports damage unless src holds n bytes at off.
func CheckRange(src Source, off, n int64) error {
	if off < 0 || n < 0 || n > src.Size()-off {
		return cutShort(src, off, n)
	}
	return nil
}

// ReadFull fills p from off. Running past the end is damage.
func ReadFull(ctx context.Context, src Source, p []byte, off int64) error {
	if off < 0 {
		return cutShort(src, off, int64(len(p)))
	}
	n, err := src.ReadAt(ctx, p, off)
	switch {
	case n == len(p) && (err == nil || errors.Is(err, io.EOF)):
		return nil
	case err == nil || errors.Is(err, io.EOF):
		return cutShort(src, off, int64(len(p)))
	}
	return err
}

// Read returns a copy of n bytes at off. It checks the range before it
// allocates, so n may be a length that the file claims.
func Read(ctx context.Context, src Source, off, n int64) ([]byte, error) {
	if err := Settle(ctx, src); err != nil {
		return nil, err
	}
	if err := CheckRange(src, off, n); err != nil {
		return nil, err
	}
	p := make([]byte, n)
	return p, ReadFull(ctx, src, p, off)
}

// ReadAll returns a copy of src, and refuses one longer than limit.
func ReadAll(ctx context.Context, src Source, limit int64) ([]byte, error) {
	if err := Settle(ctx, src); err != nil {
		return nil, err
	}
	if src.Size() > limit {
		return nil, Unsupportedf(src, "%d bytes is past the limit of %d for a file of this kind", src.Size(), limit)
	}
	return Read(ctx, src, 0, src.Size())
}

// NewReader reads src from its start, for as long as ctx lasts.
func NewReader(ctx context.Context, src Source) *io.SectionReader {
	return io.NewSectionReader(ReaderAt(ctx, src), 0, src.Size())
}

// ReaderAt reads src for as long as ctx lasts.
func ReaderAt(ctx context.Context, src Source) io.ReaderAt { return readerAt{ctx, src} }

type readerAt struct {
	ctx context.Context
	src Source
}

func (r readerAt) ReadAt(p []byte, off int64) (int, error) { return r.src.ReadAt(r.ctx, p, off) }

// ReadVia implements ReadAt for a source of the given size. It calls fill with
// the part of p that lies inside the source, which fill must fill completely.
func ReadVia(p []byte, off, size int64, fill func(p []byte, off int64) error) (int, error) {
	if off < 0 {
		return 0, fmt.Errorf("read at negative offset %d", off)
	}
	n := int(min(int64(len(p)), max(size-off, 0)))
	if n > 0 {
		if err := fill(p[:n], off); err != nil {
			return 0, err
		}
	}
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}
