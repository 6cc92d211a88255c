// Package wav reads a WAV file as samples x channels, in the stored type.
//
// go-audio/wav is not used, since it reads neither RIFX nor RF64. Only the
// header needs parsing: the samples are served from the source.
package wav

import (
	"context"
	"encoding/binary"
	"math"
	"strings"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/ffmpeg"
	"github.com/arrayfs/arrayfs/formats/internal/magics"
	"github.com/arrayfs/arrayfs/formats/internal/raster"
	"github.com/arrayfs/arrayfs/formats/internal/sampled"
	"github.com/arrayfs/arrayfs/formats/internal/tags"
	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/tiles"
)

// Format is WAV, with its big-endian and 64-bit forms.
var Format = &formats.Format{
	Name:       "wav",
	Extensions: extensions,
	Leaf:       true,
	Sniff:      sniff,
	Open:       open,
}

var (
	extensions = []string{".wav", ".wave"}
	sniffMagic = magics.Sniff("RIFF????WAVE", "RIFX????WAVE", "RF64????WAVE", "BW64????WAVE")
)

func sniff(ctx context.Context, in formats.Input, head []byte) formats.Match {
	return sniffMagic(ctx, in, tags.Head(ctx, in, head, extensions))
}

// A WAV file is 12 bytes of magic and length, then chunks: a name, a length (4)
// and the data, padded to 2 bytes. Only RIFX is big-endian.
//
//	"fmt "  codec (2), channels (2), rate (4), bytes a second (4), bytes a step (2),
//	        bits (2); an extensible codec has the real one at offset 24
//	"ds64"  in RF64, the lengths of the file (8) and of the samples (8)
//	"data"  the samples, channels interleaved
const (
	codecInteger    = 1
	codecFloat      = 3
	codecNMS        = 0x38
	codecG721       = 0x40
	codecExtensible = 0xfffe

	maxChunks = 1 << 12
	// tileSize is about how many bytes of odd-sized samples are widened at a time.
	tileSize = 1 << 18
)

type header struct {
	order                  binary.ByteOrder
	codec                  uint16
	channels, rate         int64
	step                   int64 // the bytes of one sample of all channels
	bits, byteRate         int64
	start, dataAt, dataLen int64
	// streamed is set if dataLen is not the one that the file states.
	streamed bool
}

func open(ctx context.Context, env *formats.Env, in formats.Input) (formats.Dataset, error) {
	src := in.File
	h, err := readHeader(ctx, src)
	if err != nil {
		return nil, err
	}
	if h.codec == codecNMS || h.codec == codecG721 { // ffmpeg takes what libsndfile writes for other codecs, and gives noise.
		return nil, source.Unsupportedf(src, "WAV of G.721 or NMS ADPCM is not read; convert it to PCM with sndfile-convert")
	}
	if h.codec != codecInteger && h.codec != codecFloat {
		return ffmpeg.Sound(ctx, env, ffmpeg.Part{Clip: ffmpeg.NewClip(env.Runtime, h.withTrueLength(src), "wav"), Cut: source.CheckRange(src, h.dataAt, h.dataLen)})
	}
	if err := h.checkStep(src); err != nil {
		return nil, err
	}
	data, err := h.samples(env, src)
	if err != nil {
		return nil, err
	}
	array := &formats.Array{Data: sampled.At(data, h.rate)}
	if err := source.CheckRange(src, h.dataAt, h.dataLen/h.step*h.step); err != nil {
		array.Warnings = []error{err}
	}
	return array, nil
}

func readHeader(ctx context.Context, src source.Source) (*header, error) {
	at, err := tags.Skip(ctx, src, 0)
	if err != nil {
		return nil, err
	}
	start, err := source.Read(ctx, src, at, 12)
	if err != nil {
		return nil, err
	}
	if sniffMagic(ctx, formats.Input{}, start) == formats.No {
		return nil, source.Unsupportedf(src, "not a WAV file")
	}
	h := &header{order: binary.LittleEndian, start: at, dataLen: -1}
	if start[3] == 'X' {
		h.order = binary.BigEndian
	}
	at += int64(len(start))
	for range maxChunks {
		head, err := source.Read(ctx, src, at, 8)
		if err != nil {
			return nil, err
		}
		name, size := string(head[:4]), int64(h.order.Uint32(head[4:]))
		if at += 8; name == "data" {
			if h.channels == 0 || h.step == 0 {
				return nil, source.Damagedf(src, at, "no format with channels comes before the samples")
			}
			return h, h.setData(ctx, src, at, size)
		}
		if err := h.readChunk(ctx, src, name, at, size); err != nil {
			return nil, err
		}
		at += size + size%2
	}
	return nil, source.Unsupportedf(src, "there are no samples within the limit of %d chunks", maxChunks)
}

func (h *header) readChunk(ctx context.Context, src source.Source, name string, at, size int64) error {
	if name != "fmt " && name != "ds64" {
		return nil
	}
	if size < 16 {
		return source.Damagedf(src, at, "the chunk %q has only %d bytes", name, size)
	}
	b, err := source.Read(ctx, src, at, min(size, 28))
	switch {
	case err != nil:
		return err
	case name == "ds64":
		h.dataLen = int64(h.order.Uint64(b[8:]))
		return nil
	}
	h.codec, h.channels = h.order.Uint16(b), int64(h.order.Uint16(b[2:]))
	h.rate, h.step = int64(h.order.Uint32(b[4:])), int64(h.order.Uint16(b[12:]))
	h.byteRate, h.bits = int64(h.order.Uint32(b[8:])), int64(h.order.Uint16(b[14:]))
	if h.codec == codecExtensible && len(b) == 28 {
		h.codec = uint16(h.order.Uint32(b[24:]))
	}
	return nil
}

// setData takes the rest of the file where the writer could not give the length.
// With a pipe it leaves 0, or a number at or a little under 2 or 4 GiB, and may
// write past that. With a file that outgrew 4 GiB it leaves the low 32 bits.
func (h *header) setData(ctx context.Context, src source.Source, at, size int64) error {
	const slack = 1 << 17
	h.dataAt = at
	if h.dataLen > 0 && h.dataLen != math.MaxInt64 {
		return nil
	}
	h.dataLen = size
	rest := src.Size() - at
	placeholder := size == 0 || size >= 1<<31-slack && size <= 1<<31 || size >= 1<<32-slack
	if placeholder && size < rest {
		more, err := isTrailer(ctx, src, h.order, at+size+size%2)
		if more || err != nil {
			return err
		}
	}
	if placeholder || rest > size && (rest-size)%(1<<32) == 0 {
		h.dataLen, h.streamed = rest, true
	}
	return nil
}

// isTrailer reports whether a chunk or a tag starts at offset at, and not more samples.
func isTrailer(ctx context.Context, src source.Source, order binary.ByteOrder, at int64) (bool, error) {
	if src.Size()-at < 8 {
		return at == src.Size(), nil
	}
	head, err := source.Read(ctx, src, at, min(src.Size()-at, 128))
	if err != nil {
		return false, err
	}
	named := !strings.ContainsFunc(string(head[:4]), func(r rune) bool { return r < ' ' || r > '~' })
	return named && int64(order.Uint32(head[4:])) <= src.Size()-at-8 || head[0] != 0 && tags.Size(head) == src.Size()-at, nil
}

// withTrueLength returns the file as ffmpeg needs it, which takes a placeholder for a cut.
func (h *header) withTrueLength(src source.Source) source.Source {
	if !h.streamed || h.dataLen > math.MaxUint32 {
		return source.Section(src, h.start, src.Size()-h.start)
	}
	length := make([]byte, 4)
	h.order.PutUint32(length, uint32(h.dataLen))
	return source.Concat(src.Name(), source.Section(src, h.start, h.dataAt-4-h.start), source.Bytes(src.Name(), length), source.Section(src, h.dataAt, h.dataLen))
}

// checkStep compares the block size with the channels and bits. Integers may lie
// in wider containers, such as 24 bits in 32, if the bytes a second agree.
func (h *header) checkStep(src source.Source) error {
	needed, size := (h.bits+7)/8, h.step/h.channels
	padded := h.codec == codecInteger && size > needed && size < 2*needed && h.byteRate == h.rate*h.step
	if h.step%h.channels != 0 || size != needed && !padded {
		return source.Damagedf(src, h.start, "its block size of %d bytes contradicts its format of %d channels of %d bits, at %d bytes a second; write it again with a sound header",
			h.step, h.channels, h.bits, h.byteRate)
	}
	return nil
}

func (h *header) samples(env *formats.Env, src source.Source) (*tiles.Array, error) {
	size := int(h.step / h.channels)
	if size > 8 || h.codec == codecFloat && size != 4 && size != 8 {
		return nil, source.Unsupportedf(src, "WAV with %d bytes for a sample of %d channels is not read", h.step, h.channels)
	}
	t := dtype.Type{Kind: dtype.Int, Size: size}
	switch {
	case h.codec == codecFloat:
		t.Kind = dtype.Float
	case size == 1:
		t.Kind = dtype.Uint
	case size > 2:
		t.Size = (size + 3) / 4 * 4
	}
	t = t.WithOrder(h.order == binary.BigEndian)
	stored, shape := source.Section(src, h.dataAt, h.dataLen), []int64{h.dataLen / h.step, h.channels}
	if t.Size == size {
		return tiles.Plain(stored, t, shape)
	}
	rows := max(min(tileSize/h.step, shape[0]), 1)
	grid := raster.NewGrid(src, "samples of an odd size", t, shape, []int64{rows, h.channels})
	grid.Open = func(_ context.Context, at []int64) (tiles.Tile, error) {
		first := at[0] * rows
		return tiles.Tile{Decode: func(ctx context.Context, _ int, dst []byte) error {
			return source.View(ctx, stored, first*h.step, min(rows, shape[0]-first)*h.step, func(narrow []byte) error {
				widen(dst, narrow, size, t)
				return nil
			})
		}}, nil
	}
	return tiles.Tiled(env.Runtime, grid)
}

// widen puts samples of size bytes at the top of items of type t.
func widen(dst, narrow []byte, size int, t dtype.Type) {
	clear(dst)
	if !t.Big {
		dst = dst[t.Size-size:]
	}
	raster.Scatter(dst, narrow, size, t.Size)
}
