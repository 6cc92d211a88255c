package source

import (
	"context"
	"fmt"
	"sort"
)

// Bytes is a source in memory. Nobody may write to data afterwards.
func Bytes(name string, data []byte) Source { return &memory{name, data} }

type memory struct {
	name string
	data []byte
}

func (m *memory) Name() string { return m.name }
func (m *memory) Size() int64  { return int64(len(m.data)) }

func (m *memory) ReadAt(_ context.Context, p []byte, off int64) (int, error) {
	return ReadVia(p, off, m.Size(), func(p []byte, off int64) error {
		copy(p, m.data[off:])
		return nil
	})
}

func (m *memory) Lend(_ context.Context, loan *Loan, off, n int64) error {
	loan.Add(m.data[off:off+n], nil)
	return nil
}

// Section is n bytes of src from off, under the name of src. The range may run
// past the end of a source that was cut: reading that part is damage.
func Section(src Source, off, n int64) Source { return Member(src, "", off, n) }

// Member is a Section that messages call by its own name inside src.
func Member(src Source, name string, off, n int64) Source {
	return &section{src: Until(src, off+n), name: name, off: off, size: n}
}

type section struct {
	src       Source
	name      string
	off, size int64
}

func (s *section) Size() int64 { return s.size }

func (s *section) Name() string {
	if s.name == "" {
		return s.src.Name()
	}
	return s.src.Name() + ": " + s.name
}

func (s *section) ReadAt(ctx context.Context, p []byte, off int64) (int, error) {
	return ReadVia(p, off, s.size, func(p []byte, off int64) error { return ReadFull(ctx, s.src, p, s.off+off) })
}

func (s *section) Lend(ctx context.Context, loan *Loan, off, n int64) error {
	return loan.Borrow(ctx, s.src, s.off+off, n)
}

func (s *section) Prefetch(off, n int64) {
	if n = min(n, s.size-off); n > 0 {
		Prefetch(s.src, s.off+off, n)
	}
}

func (s *section) Traits() Traits {
	t := TraitsOf(s.src)
	t.Sequential = false
	return t
}

func (s *section) Key() string {
	key := KeyOf(s.src)
	if key == "" {
		return ""
	}
	return fmt.Sprintf("%s[%d+%d]", key, s.off, s.size)
}

// Concat lays sources end to end: a file as a list of extents.
func Concat(name string, parts ...Source) Source {
	c := &concat{name: name, parts: parts, starts: make([]int64, len(parts)+1)}
	for i, part := range parts {
		c.starts[i+1] = c.starts[i] + part.Size()
	}
	return c
}

type concat struct {
	name   string
	parts  []Source
	starts []int64 // of each part, then the size
}

func (c *concat) Name() string { return c.name }
func (c *concat) Size() int64  { return c.starts[len(c.parts)] }
func (c *concat) ReadAt(ctx context.Context, p []byte, off int64) (int, error) {
	return ReadLent(ctx, c, p, off)
}

func (c *concat) Lend(ctx context.Context, loan *Loan, off, n int64) error {
	return c.each(off, n, func(src Source, off int64, n int64) error { return loan.Borrow(ctx, src, off, n) })
}

func (c *concat) Prefetch(off, n int64) {
	_ = c.each(off, min(n, c.Size()-off), func(part Source, off, n int64) error {
		Prefetch(part, off, n)
		return nil
	})
}

// each visits the piece of every part that a range covers.
func (c *concat) each(off, n int64, visit func(part Source, off, n int64) error) error {
	i := sort.Search(len(c.parts), func(i int) bool { return c.starts[i+1] > off })
	for ; n > 0; i++ {
		take := min(n, c.starts[i+1]-off)
		if err := visit(c.parts[i], off-c.starts[i], take); err != nil {
			return err
		}
		off, n = off+take, n-take
	}
	return nil
}

func (c *concat) Traits() Traits {
	var all Traits
	for _, part := range c.parts {
		all.Include(TraitsOf(part))
	}
	return all
}

// Zeros is n zero bytes, such as a hole in a sparse file.
func Zeros(n int64) Source { return zeros(n) }

type zeros int64

func (z zeros) Name() string { return "zeros" }
func (z zeros) Size() int64  { return int64(z) }

func (z zeros) ReadAt(_ context.Context, p []byte, off int64) (int, error) {
	return ReadVia(p, off, int64(z), func(p []byte, _ int64) error {
		clear(p)
		return nil
	})
}

// Broken is a source of known size whose every read fails with err.
func Broken(name string, size int64, err error) Source { return &broken{name, size, err} }

type broken struct {
	name string
	size int64
	err  error
}

func (b *broken) Name() string                                       { return b.name }
func (b *broken) Size() int64                                        { return b.size }
func (b *broken) ReadAt(context.Context, []byte, int64) (int, error) { return 0, b.err }
