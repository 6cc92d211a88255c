// Package b2frame reads the frames of Blosc2, as files or as the chunks of an
// HDF5 filter. Start at Open and Frame.Grid, or at Decode.
package b2frame

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/resources/cache"
	"github.com/arrayfs/arrayfs/internal/storage/codec"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/tiles"
)

// A frame is a header, chunks in any order, an index and a trailer
// (README_CFRAME_FORMAT.rst of C-Blosc2). The header is MessagePack, so each
// number is a tag and big-endian bytes:
//
//	offset  size  field
//	0       10    an array's tag and the string "b2frame\0"
//	10      5     header_len
//	15      9     frame_len
//	24      5     a tag; general_flags; frame_type; two bytes about the codec
//	29      9     uncompressed_size
//	38      9     compressed_size: of the chunks
//	47      5     type_size
//	52      5     block_size
//	57      5     chunk_size, or 0 where chunks vary
//	87            metalayers
//
// The index is a chunk of little-endian int64: where each chunk starts after
// the header. With its top bit set, an entry's top byte is a special value.
//
// A sparse frame is a directory. Its chunks.b2frame is a frame with no chunks,
// whose index entries are the numbers of the files %08X.chunk.
const (
	magic          = "\xa8b2frame\x00"
	fixedHeaderLen = 87
	// SparseIndex is the file of a sparse frame that Open takes.
	SparseIndex = "chunks.b2frame"

	lastFrameVersion = 3
	// maxMetadata bounds a header, a trailer, and the attributes once decoded.
	maxMetadata = 256 << 20
	// indexPage is how much of the index is decoded at a time.
	indexPage = 32 << 10
)

// A Frame is an open frame. After Grid, it is safe for concurrent use.
type Frame struct {
	src source.Source
	// dir holds the chunks of a sparse frame, and is nil for a contiguous one.
	dir source.Dir

	headerLen, frameLen int64
	size, storedSize    int64
	typeSize, chunkSize int64
	Sparse              bool
	layers              []layer

	chunks int64
	index  *codec.BloscChunk
	cache  *cache.Cache // nil for a frame that is read only once
	owner  cache.Owner
	// blockShape is set once the frame is known to be an array.
	blockShape []int64
}

// HasMagic reports whether head is the start of a frame.
func HasMagic(head []byte) bool {
	return len(head) > len(magic) && head[0]&0xf0 == tagFixArray && string(head[1:1+len(magic)]) == magic
}

// IsContiguous reports whether src starts as a frame that holds its own chunks.
func IsContiguous(ctx context.Context, src source.Source) bool {
	head, err := source.Read(ctx, src, 0, fixedHeaderLen)
	return err == nil && HasMagic(head) && head[26]&15 == 0
}

// Open reads the header and finds the index. dir is the directory of src.
func Open(ctx context.Context, c *cache.Cache, src source.Source, dir source.Dir) (*Frame, error) {
	f := &Frame{src: src, cache: c, owner: cache.NewOwner()}
	if err := f.readHeader(ctx); err != nil {
		return nil, err
	}
	if f.Sparse {
		if f.dir = dir; dir == nil {
			return nil, source.Damagedf(src, 26, "a sparse frame has no directory here")
		}
	}
	if f.size == 0 {
		return f, nil
	}
	return f, f.openIndex(ctx)
}

func (f *Frame) readHeader(ctx context.Context) error {
	head, err := source.Read(ctx, f.src, 0, fixedHeaderLen)
	if err != nil {
		return err
	}
	if !HasMagic(head) {
		return source.Unsupportedf(f.src, "it is not a Blosc2 frame")
	}
	c := cursorAt(head, 10)
	f.headerLen, f.frameLen = c.number(tagInt32), c.number(tagUint64)
	c.take(5)
	f.size, f.storedSize = c.number(tagInt64), c.number(tagInt64)
	f.typeSize, _, f.chunkSize = c.number(tagInt32), c.number(tagInt32), c.number(tagInt32)
	if c.bad || f.headerLen < fixedHeaderLen || f.frameLen < f.headerLen ||
		f.size < 0 || f.storedSize < 0 || f.typeSize <= 0 {
		return source.Damagedf(f.src, 10, "the Blosc2 frame's header holds impossible sizes")
	}
	version, offsetWidth, kind := head[25]&15, head[25]>>4&3, head[26]&15
	if version > lastFrameVersion || offsetWidth != 1 || kind > 1 {
		return source.Unsupportedf(f.src, "Blosc2 frame of version %d, type %d and flags %#x is newer than arrayfs reads", version, kind, head[25])
	}
	if f.headerLen > maxMetadata && f.headerLen <= f.src.Size() {
		return source.Unsupportedf(f.src, "a header of %d bytes is past the limit of %d", f.headerLen, maxMetadata)
	}
	f.Sparse = kind == 1
	header, err := source.Read(ctx, f.src, 0, f.headerLen)
	if err != nil {
		return err
	}
	var ok bool
	if f.layers, ok = readLayers(header, fixedHeaderLen); !ok {
		return source.Damagedf(f.src, fixedHeaderLen, "the table of metalayers is damaged")
	}
	return nil
}

// Grid describes the items: as an array where a metalayer gives a shape, else along one axis.
func (f *Frame) Grid(ctx context.Context) (tiles.Grid, error) {
	if f.arrayLayer() != nil {
		return f.arrayGrid()
	}
	return f.plainGrid(ctx)
}

// Ratio is how many times the chunks are compressed, or 0 if none is stored.
func (f *Frame) Ratio() float64 {
	if f.storedSize == 0 {
		return 0
	}
	return float64(f.size) / float64(f.storedSize)
}

// Layer returns the content of a metalayer, or nil.
func (f *Frame) Layer(name string) []byte {
	for _, l := range f.layers {
		if l.name == name {
			return l.content
		}
	}
	return nil
}

func (f *Frame) openIndex(ctx context.Context) (err error) {
	at := f.headerLen
	if !f.Sparse {
		at += min(f.storedSize, f.src.Size())
	}
	if at >= f.src.Size() {
		return source.Damagedf(f.src, f.src.Size(), "it is cut short of its %d bytes, and the index of its chunks is lost; fetch or copy it again", f.frameLen)
	}
	if f.index, err = codec.OpenBlosc(ctx, source.Section(f.src, at, f.src.Size()-at), codec.BloscContext{}); err != nil {
		return f.inIndex(err)
	}
	f.chunks = int64(f.index.Size / 8)
	if f.index.Size%8 != 0 || f.chunkSize > 0 && f.chunks != (f.size-1)/f.chunkSize+1 {
		return source.Damagedf(f.src, at, "an index of %d chunks does not fit %d bytes in chunks of %d", f.chunks, f.size, f.chunkSize)
	}
	return nil
}

func (f *Frame) inIndex(err error) error {
	return fmt.Errorf("%s: index of chunks: %w", f.src.Name(), err)
}

func (f *Frame) name() string {
	if f.dir != nil {
		return f.dir.Name()
	}
	return f.src.Name()
}

// inChunk says where err, which may be nil, happened.
func inChunk(name string, i int64, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: chunk %d: %w", name, i, err)
}

// entry returns the index entry of chunk i, which exists.
func (f *Frame) entry(ctx context.Context, i int64) (int64, error) {
	if f.cache == nil {
		var entry [8]byte
		if err := f.index.DecodeAt(ctx, entry[:], int(8*i)); err != nil {
			return 0, f.inIndex(err)
		}
		return int64(binary.LittleEndian.Uint64(entry[:])), nil
	}
	page, within := 8*i/indexPage, 8*i%indexPage
	start := int(page * indexPage)
	entry, err := f.cache.Bytes(ctx, cache.Key{Owner: f.owner, Index: page}, min(indexPage, f.index.Size-start), func(ctx context.Context, dst []byte) error {
		return f.index.DecodeAt(ctx, dst, start)
	})
	if err != nil {
		return 0, f.inIndex(err)
	}
	defer entry.Release()
	return int64(binary.LittleEndian.Uint64(entry.Bytes()[within:])), nil
}

// anySize stands for the size of a chunk in a frame whose chunks vary.
const anySize = -1

// chunk reads the header of chunk i, which must hold size bytes.
func (f *Frame) chunk(ctx context.Context, i, size int64) (*codec.BloscChunk, error) {
	entry, err := f.entry(ctx, i)
	if err != nil {
		return nil, err
	}
	chunk, err := f.chunkAt(ctx, entry, size)
	if err == nil && size != anySize && int64(chunk.Size) != size {
		err = fault.Damagedf("it holds %d bytes where %d are expected", chunk.Size, size)
	}
	return chunk, inChunk(f.name(), i, err)
}

func (f *Frame) chunkAt(ctx context.Context, entry, size int64) (*codec.BloscChunk, error) {
	context := codec.BloscContext{ItemSize: int(f.typeSize), BlockShape: f.blockShape}
	switch {
	case entry < 0 && size != anySize && entry<<8 == 0:
		fill, err := codec.BloscSpecial(byte(entry>>56)&0x7f, int(f.typeSize))
		return &codec.BloscChunk{Size: int(size), Fill: fill}, err
	case entry < 0, !f.Sparse && entry >= f.storedSize:
		return nil, fault.Damagedf("its entry in the index, %#x, leads to no chunk", uint64(entry))
	case !f.Sparse:
		return codec.OpenBlosc(ctx, source.Section(f.src, f.headerLen+entry, f.storedSize-entry), context)
	}
	name := fmt.Sprintf("%08X.chunk", entry)
	file, err := f.dir.Open(ctx, name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fault.Damagedf("its file %s is missing; fetch or copy the directory again", name)
	} else if err != nil {
		return nil, err
	}
	return codec.OpenBlosc(ctx, file, context)
}
