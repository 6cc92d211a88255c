// Package solid serves members that are ranges of an archive's blocks. A block is
// what is compressed as a whole: one member, or in a solid archive many.
// Start at NewReader. All is safe for concurrent use.
package solid

import (
	"context"
	"io"
	"sync"
	"sync/atomic"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/crc"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/resources/cache"
	"github.com/arrayfs/arrayfs/internal/storage/members"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/internal/storage/stream"
)

// maxWhole is the longest block that is decoded in one piece. A longer one is a stream.
const maxWhole = 4 << 20

// The bits of Entry.Method.
const (
	// HasCRC marks a member whose Entry.Check is its CRC-32.
	HasCRC = 1 << iota
	// Compressed marks one whose block has a Coder.
	Compressed
	// Encrypted marks one that cannot be read.
	Encrypted
)

// A Block is the unit of compression.
type Block struct {
	// Stored is what Coder reads, or the content itself if Coder is nil.
	Stored source.Source
	Coder  *stream.Coder
	// ID tells the archive's blocks apart.
	ID   int64
	Size int64
}

// A Reader reads the members of one archive. In their entries, Stored is where the member
// begins in its block, and the extra bytes describe that block in the format's own way.
type Reader struct {
	env     *formats.Env
	block   func(extra []byte) (Block, error)
	owner   cache.Owner
	streams sync.Map // of the IDs of long blocks to their content
	sums    sync.Map // of the numbers of long members to *crc.Sum
	sound   []atomic.Bool
}

// NewReader returns a reader that learns from block what a member's extra bytes mean.
func NewReader(env *formats.Env, block func(extra []byte) (Block, error)) *Reader {
	return &Reader{env: env, block: block, owner: cache.NewOwner()}
}

// Archive returns the archive that x lists. It is called once.
func (r *Reader) Archive(x *members.Index) *formats.Archive {
	var once sync.Once
	return &formats.Archive{
		Header: formats.Header{Warnings: x.Warnings()}, Members: x,
		Read: func(_ context.Context, file members.File) (source.Source, error) {
			once.Do(func() { r.sound = make([]atomic.Bool, x.Entries) })
			return &member{file, r}, nil
		},
	}
}

// Add adds a member to b. It reads the target of a symbolic link, which is its content. A link whose
// target cannot be read is listed as a file, and a read of that gives the reason.
func (r *Reader) Add(ctx context.Context, b *members.Builder, path []byte, e members.Entry, extra []byte) error {
	if e.Type == members.Symlink {
		target, err := r.target(ctx, &e, extra)
		if fault.IsTransient(err) {
			return err
		}
		if target != nil {
			extra = target
		} else {
			e.Type = members.Regular
		}
	}
	b.Add(path, e, extra)
	return nil
}

func (r *Reader) target(ctx context.Context, e *members.Entry, extra []byte) ([]byte, error) {
	if e.Size == 0 || e.Size > members.MaxPath || e.Method&Encrypted != 0 || e.Flags&members.Cut != 0 {
		return nil, nil
	}
	content, err := r.content(e, extra)
	if err != nil {
		return nil, err
	}
	target, err := source.Read(ctx, content, 0, e.Size)
	if err != nil {
		return nil, err
	}
	if sum, _ := crc.Update(ctx, 0, source.Bytes("", target), 0, e.Size); sum != e.Check && e.Method&HasCRC != 0 {
		return nil, nil
	}
	return target, nil
}

// content returns a member's bytes, unchecked. It reads nothing.
func (r *Reader) content(e *members.Entry, extra []byte) (source.Source, error) {
	block, err := r.block(extra)
	if err != nil {
		return nil, err
	}
	content := block.Stored
	switch {
	case block.Coder == nil:
	case block.Size <= maxWhole:
		content = &shortBlock{block, r}
	default:
		open, ok := r.streams.Load(block.ID)
		if !ok {
			open, _ = r.streams.LoadOrStore(block.ID, r.env.Streams.OpenCoded(block.Stored, block.Coder, block.Size))
		}
		content = open.(source.Source)
	}
	return source.Section(content, e.Stored, e.Size), nil
}

// A shortBlock is the content of a block that is cached as a whole.
type shortBlock struct {
	block  Block
	reader *Reader
}

func (s *shortBlock) Name() string { return s.block.Stored.Name() }
func (s *shortBlock) Size() int64  { return s.block.Size }

func (s *shortBlock) ReadAt(ctx context.Context, p []byte, off int64) (int, error) {
	return source.ReadLent(ctx, s, p, off)
}

func (s *shortBlock) Prefetch(int64, int64) {
	source.Prefetch(s.block.Stored, 0, min(s.block.Stored.Size(), maxWhole))
}

func (s *shortBlock) Lend(ctx context.Context, loan *source.Loan, off, n int64) error {
	memory, key := s.reader.env.Cache, cache.Key{Owner: s.reader.owner, Index: s.block.ID}
	decoded, err := memory.Bytes(ctx, key, int(s.Size()), func(ctx context.Context, dst []byte) error {
		ctx, release, err := memory.Reserve(ctx, s.block.Coder.Memory)
		if err != nil {
			return err
		}
		defer release()
		if source.TraitsOf(s.block.Stored).Remote {
			s.Prefetch(0, 0)
		}
		_, err = io.ReadFull(s.block.Coder.NewReader(ctx, s.block.Stored, s.Size()), dst)
		return err
	})
	if err != nil {
		return err
	}
	loan.Add(decoded.Bytes()[off:off+n], decoded)
	return nil
}
