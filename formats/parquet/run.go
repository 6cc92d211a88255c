package parquet

import (
	"context"
	"fmt"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/filekind"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

const (
	// maxRowEntries bounds the numbers of one leaf in one row.
	maxRowEntries = 1 << 27
	// maxRowCells bounds its strings, lists and structs, which each take far more memory.
	maxRowCells = 1 << 22
)

var errRowTooLarge = fault.Unsupportedf("one row is past the limit of %d numbers or %d other values", maxRowEntries, maxRowCells)

// A run is the entries of one leaf in one row, which are taken off its front.
type run struct {
	leaf     *leaf
	rep, def []uint8
	// The values: numbers in the shown type, or else blobs.
	numbers []byte
	blobs   []formats.Cell
	// shown and textScale go into each formats.Numbers.
	shown     dtype.Type
	textScale int64
}

// A pageRef finds a page again, and does not keep it in memory.
type pageRef struct {
	chunk        *chunk
	at           int64
	isDictionary bool
}

func (ref pageRef) load(ctx context.Context) (*page, error) {
	return ref.chunk.page(ctx, ref.at, ref.isDictionary)
}

func appendLevels(dst, levels []uint8, from, to cursor) []uint8 {
	if levels == nil {
		return append(dst, make([]uint8, to.entry-from.entry)...)
	}
	return append(dst, levels[from.entry:to.entry]...)
}

// add appends a range of a page.
func (r *run) add(ctx context.Context, ref pageRef, p *page, from, to cursor) error {
	c := ref.chunk
	if len(r.def)+int(to.entry-from.entry) > maxRowEntries || !r.leaf.isNumber() && len(r.blobs)+int(to.value-from.value) > maxRowCells {
		return c.explain(errRowTooLarge, ref.at)
	}
	r.rep, r.def = appendLevels(r.rep, p.rep, from, to), appendLevels(r.def, p.def, from, to)
	if p.indexes == nil || from.value == to.value {
		return r.addValues(ctx, ref, p, int(from.value), int(to.value))
	}
	dictionaryRef := pageRef{c, c.start(), true}
	dictionary, err := dictionaryRef.load(ctx)
	if err != nil {
		return err
	}
	for _, i := range p.indexes[from.value:to.value] {
		if int(i) >= dictionary.count {
			return c.explain(fmt.Errorf("it names value %d of a dictionary of %d", i, dictionary.count), ref.at)
		}
		if err := r.addValues(ctx, dictionaryRef, dictionary, int(i), int(i)+1); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) addValues(ctx context.Context, ref pageRef, p *page, from, to int) error {
	if from == to {
		return nil
	}
	if r.leaf.isNumber() {
		return p.view(ctx, int64(from*r.leaf.width), int64((to-from)*r.leaf.width), func(values []byte) error {
			r.numbers = r.leaf.appendNumbers(r.numbers, values)
			return nil
		})
	}
	for i := from; i < to; i++ {
		s := span{uint32(i * r.leaf.width), uint32(r.leaf.width)}
		if p.spans != nil {
			s = p.spans[i]
		}
		blob, err := newBlob(ctx, ref, p, int64(s.start), int64(s.size))
		if err != nil {
			return err
		}
		r.blobs = append(r.blobs, blob)
	}
	return nil
}

func newBlob(ctx context.Context, ref pageRef, p *page, start, size int64) (*formats.Blob, error) {
	c, blob := ref.chunk, &formats.Blob{Content: "txt", Decimal: ref.chunk.leaf.id == decimalLogical}
	switch {
	case blob.Decimal:
		return blob, p.view(ctx, start, size, func(data []byte) error {
			text, err := c.leaf.decimalText(data)
			blob.Data = source.Bytes(c.file.src.Name(), []byte(text))
			return c.explain(err, ref.at)
		})
	case p.lent != nil:
		blob.Data = source.Section(p.lent, start, size)
	default:
		blob.Data = &pageBytes{ref, start, size}
	}
	if c.leaf.isText() {
		return blob, nil
	}
	return blob, p.view(ctx, start, size, func(data []byte) error {
		blob.Content = filekind.Of(data)
		return nil
	})
}

// pageBytes is a value of a page that is held on the heap.
type pageBytes struct {
	pageRef
	start, size int64
}

func (b *pageBytes) Name() string {
	return fmt.Sprintf("%s: column %q, byte %d of the page at %d", b.chunk.file.src.Name(), b.chunk.leaf.name, b.start, b.at)
}

func (b *pageBytes) Key() string {
	key := source.KeyOf(b.chunk.file.src)
	if key == "" {
		return ""
	}
	return fmt.Sprintf("%s[page %d: %d+%d]", key, b.at, b.start, b.size)
}

func (b *pageBytes) Size() int64 { return b.size }
func (b *pageBytes) ReadAt(ctx context.Context, p []byte, off int64) (int, error) {
	return source.ReadLent(ctx, b, p, off)
}

func (b *pageBytes) Traits() source.Traits {
	return source.DecodedFrom(b.chunk.file.src, "Parquet pages")
}

func (b *pageBytes) Lend(ctx context.Context, loan *source.Loan, off, n int64) error {
	p, err := b.load(ctx)
	if err != nil {
		return err
	}
	loan.Add(p.data[b.start+off:][:n], nil)
	return nil
}
