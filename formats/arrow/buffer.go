package arrow

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/pierrec/lz4/v4"

	"github.com/arrayfs/arrayfs/internal/resources/cache"
	"github.com/arrayfs/arrayfs/internal/storage/codec"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// maxDecodedSize bounds a compressed buffer, which is decoded whole.
const maxDecodedSize = 2 << 30

// A compression fills dst exactly or fails.
type compression struct {
	decode func(dst, src []byte) error
	// ratio is more than one stored byte can expand to.
	ratio int64
}

var compressions = map[string]*compression{"lz4": {decodeLZ4, 256}, "zstd": {codec.Zstd, 1 << 16}}

func decodeLZ4(dst, src []byte) error {
	frame := lz4.NewReader(bytes.NewReader(src))
	if _, err := io.ReadFull(frame, dst); err != nil {
		return fmt.Errorf("lz4: %s", err.Error())
	}
	if _, err := io.ReadFull(frame, make([]byte, 1)); !errors.Is(err, io.EOF) {
		return errors.New("lz4: the frame does not end as it should")
	}
	return nil
}

func (b *batch) damagedf(format string, args ...any) error {
	return b.file.explain(fmt.Errorf(format, args...), b.at, "a batch")
}

// items returns count items of a width in bytes, from the first on, in one of a field's buffers.
func (b *batch) items(ctx context.Context, f *field, buffer int, first, count, width int64) (source.Source, error) {
	if first >= 0 && count == 0 || width == 0 {
		return source.Bytes(f.name, nil), nil
	}
	src, at, size, err := b.buffer(ctx, f, buffer)
	if err != nil {
		return nil, err
	} else if first < 0 || count < 0 || count > size/width-first {
		return nil, b.damagedf("a value of %.80q lies outside its buffer", f.name)
	}
	return source.Section(src, at+first*width, count*width), nil
}

// read is items for a caller that needs a copy, and has bounded its size.
func (b *batch) read(ctx context.Context, f *field, buffer int, first, count, width int64) ([]byte, error) {
	src, err := b.items(ctx, f, buffer, first, count, width)
	if err != nil {
		return nil, err
	}
	return source.Read(ctx, src, 0, src.Size())
}

// buffer returns where the plain bytes of one of a field's buffers lie. The validity bitmap is number 0.
func (b *batch) buffer(ctx context.Context, f *field, i int) (src source.Source, at, size int64, err error) {
	if f.views >= len(b.dataBuffers) {
		return nil, 0, 0, b.damagedf("it does not count the buffers of its views")
	}
	if i += f.buffer + b.dataBuffers[f.views]; i >= len(b.buffers)/pairSize {
		return nil, 0, 0, b.damagedf("it lacks a buffer of %.80q", f.name)
	}
	pair := b.buffers[i*pairSize:]
	if at, size = signed(pair[:8]), signed(pair[8:16]); at < 0 || size < 0 || size > b.bodySize-at {
		return nil, 0, 0, b.damagedf("a buffer of %.80q lies outside it", f.name)
	}
	if src, at = b.file.src, b.bodyAt+at; b.compression == nil || size == 0 {
		return src, at, size, nil
	}
	// A compressed buffer follows its plain length, which is -1 if it is stored as it is.
	length, err := source.Read(ctx, src, at, 8)
	if err != nil {
		return nil, 0, 0, err
	}
	at, size = at+8, size-8
	switch plain := signed(length); {
	case plain == -1 && size >= 0:
		return src, at, size, nil
	case plain < 0 || plain > size*b.compression.ratio:
		return nil, 0, 0, b.damagedf("%d stored bytes of %.80q cannot hold %d", size, f.name, plain)
	case plain > maxDecodedSize:
		return nil, 0, 0, source.Unsupportedf(src, "a compressed buffer of %d bytes is past the limit of %d; write smaller batches", plain, maxDecodedSize)
	default:
		return &decoded{b.file, b.compression, at, size, plain}, 0, plain, nil
	}
}

// decoded is the plain bytes of a compressed buffer, which live in the cache.
type decoded struct {
	file *file
	*compression
	at, storedSize, size int64
}

func (d *decoded) Name() string { return fmt.Sprintf("%s: the buffer at %d", d.file.src.Name(), d.at) }
func (d *decoded) Size() int64  { return d.size }
func (d *decoded) Traits() source.Traits {
	return source.DecodedFrom(d.file.src, "compressed Arrow buffers")
}

func (d *decoded) Key() string {
	key := source.KeyOf(d.file.src)
	if key == "" {
		return ""
	}
	return fmt.Sprintf("%s[buffer %d]", key, d.at)
}

func (d *decoded) ReadAt(ctx context.Context, p []byte, off int64) (int, error) {
	return source.ReadLent(ctx, d, p, off)
}

func (d *decoded) Lend(ctx context.Context, loan *source.Loan, off, n int64) error {
	f := d.file
	entry, err := f.Cache.Bytes(ctx, cache.Key{Owner: f.owner, Index: d.at, Part: 1}, int(d.size), func(ctx context.Context, dst []byte) error {
		return source.View(ctx, source.Section(f.src, d.at, d.storedSize), 0, d.storedSize, func(stored []byte) error {
			if err := d.decode(dst, stored); err != nil {
				return f.explain(err, d.at, "a buffer")
			}
			return nil
		})
	})
	if err == nil {
		loan.Add(entry.Bytes()[off:off+n], entry)
	}
	return err
}
