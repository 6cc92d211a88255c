package unpickle

import (
	"context"
	"sort"

	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// latin1Block is how many stored bytes are decoded to reach any one.
const latin1Block = 16 << 10

// latin1 is the bytes whose characters a UTF-8 text spells. One pass over the
// text gives random access to them, so no copy is kept.
type latin1 struct {
	text source.Source
	// starts holds the offset of the first byte that each block gives, then the size.
	starts []int64
}

func newLatin1(ctx context.Context, text source.Source) (source.Source, error) {
	l := &latin1{text: text, starts: []int64{0}}
	var block []byte
	for i := 0; int64(i)*latin1Block < text.Size(); i++ {
		var err error
		if block, err = l.decode(ctx, block[:0], i); err != nil {
			return nil, err
		}
		l.starts = append(l.starts, l.Size()+int64(len(block)))
	}
	return l, nil
}

func (l *latin1) Name() string { return l.text.Name() }
func (l *latin1) Size() int64  { return l.starts[len(l.starts)-1] }

func (l *latin1) Traits() source.Traits {
	traits := source.TraitsOf(l.text)
	traits.Decoded = "bytes pickled as text"
	return traits
}

func (l *latin1) ReadAt(ctx context.Context, p []byte, off int64) (int, error) {
	return source.ReadVia(p, off, l.Size(), func(p []byte, off int64) (err error) {
		block := make([]byte, 0, min(latin1Block, l.Size()))
		for i := sort.Search(len(l.starts), func(i int) bool { return l.starts[i] > off }) - 1; len(p) > 0; i++ {
			if block, err = l.decode(ctx, block[:0], i); err != nil {
				return err
			}
			n := copy(p, block[off-l.starts[i]:])
			p, off = p[n:], off+int64(n)
		}
		return nil
	})
}

// decode appends the characters that begin in block i.
func (l *latin1) decode(ctx context.Context, dst []byte, i int) ([]byte, error) {
	// It takes a byte more on each side, for the characters that span two blocks.
	start := int64(i) * latin1Block
	from, end := max(start-1, 0), min(start+latin1Block, l.text.Size())
	err := source.View(ctx, l.text, from, min(end+1, l.text.Size())-from, func(text []byte) error {
		skip := start - from
		if skip > 0 && text[0] >= 0xc0 {
			skip++
		}
		var ok bool
		if dst, ok = appendLatin1(dst, text[skip:], int(end-from-skip)); !ok {
			return source.Damagedf(l.text, start, "bytes that were pickled as text hold a character that is no byte")
		}
		return nil
	})
	return dst, err
}

// appendLatin1 appends the characters that begin in the first n bytes of text.
func appendLatin1(dst, text []byte, n int) ([]byte, bool) {
	for i := 0; i < n; i++ {
		c := text[i]
		if c >= 0x80 {
			if i++; c&0xfe != 0xc2 || i == len(text) || text[i]&0xc0 != 0x80 {
				return dst, false
			}
			c = c<<6 | text[i]&0x3f
		}
		dst = append(dst, c)
	}
	return dst, true
}
