// Package flac reads FLAC as samples x channels: int16 for up to 16 bits and
// else int32, with the stored bits at the top. Each frame is checked against
// its CRC, and a read decodes only the frames that it needs.
//
// mewkiz/flac is not used: to seek in a file with no seek table it parses every
// sample of every frame, where this package looks only for the frames' headers.
package flac

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"sort"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/magics"
	"github.com/arrayfs/arrayfs/formats/internal/raster"
	"github.com/arrayfs/arrayfs/formats/internal/sampled"
	"github.com/arrayfs/arrayfs/formats/internal/tags"
	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/resources/cache"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/tiles"
)

// Format is FLAC in its own container.
var Format = &formats.Format{
	Name:       "flac",
	Extensions: extensions,
	Leaf:       true,
	Sniff:      sniff,
	Open:       open,
}

var extensions = []string{".flac"}

// A FLAC file (RFC 9639) is big-endian: "fLaC", blocks of metadata, frames. A
// block has a byte of type, whose top bit marks the last, and a length (3).
// The first is STREAMINFO:
//
//	offset  bits     field
//	0       16, 16   the least and the most samples in a frame
//	4       24, 24   the least and the most bytes
//	10      20       sample rate
//	        3, 5     channels and bits a sample, each less 1
//	        36       samples, or 0 if unknown
const (
	magic          = "fLaC"
	streamInfoSize = 34
	maxBlocks      = 1 << 12
	// tileSamples is about how many samples of each channel are decoded at a time.
	tileSamples = 1 << 16
)

type stream struct {
	src   source.Source
	cache *cache.Cache
	owner cache.Owner

	channels, depth, blockSize int
	rate, samples              int64
	framesAt                   int64
	// firstNumber is that of the first frame, which is not 0 in a stream copied from the middle of another.
	firstNumber int64
	item        dtype.Type
}

func sniff(ctx context.Context, in formats.Input, head []byte) formats.Match {
	return magics.Sniff(magic)(ctx, in, tags.Head(ctx, in, head, extensions))
}

func open(ctx context.Context, env *formats.Env, in formats.Input) (formats.Dataset, error) {
	s := &stream{src: in.File, cache: env.Cache, owner: cache.NewOwner()}
	if err := s.readMetadata(ctx); err != nil {
		return nil, err
	}
	var warnings []error
	if s.samples == 0 || s.firstNumber > 0 { // The encoder wrote to a pipe, or the count is the other stream's.
		if err := s.count(ctx); errors.Is(err, fault.ErrDamaged) && s.samples > 0 {
			warnings = []error{err}
		} else if err != nil {
			return nil, err
		}
	}
	rows := max(min(int64(tileSamples/s.blockSize*s.blockSize), s.samples), 1)
	grid := raster.NewGrid(s.src, "FLAC", s.item, []int64{s.samples, int64(s.channels)}, []int64{rows, int64(s.channels)})
	grid.Open = func(_ context.Context, at []int64) (tiles.Tile, error) {
		first := at[0] * rows
		return tiles.Tile{Decode: func(ctx context.Context, _ int, dst []byte) error {
			return s.decode(ctx, dst, first, min(first+rows, s.samples))
		}}, nil
	}
	data, err := tiles.Tiled(env.Runtime, grid)
	if err != nil {
		return nil, err
	}
	return &formats.Array{Header: formats.Header{Warnings: warnings}, Data: sampled.At(data, s.rate)}, nil
}

// count sets the number of samples from the frames. If the last of them does not
// end the file, but for tags, it counts one more, which cannot be read.
func (s *stream) count(ctx context.Context) error {
	frames, err := s.frames(ctx)
	if err != nil {
		return err
	}
	end := frames[len(frames)-1]
	last := place{at: s.framesAt}
	if s.samples = end.first; len(frames) > 1 {
		last = frames[len(frames)-2]
	}
	after := last.at
	err = source.View(ctx, s.src, last.at, min(end.at-last.at, maxFrameSize), func(frame []byte) error {
		if d := new(decoder); d.decodeFrame(s, frame, int(end.first-last.first)) == nil {
			after += int64(d.frameSize())
		}
		return nil
	})
	if err == nil && after > last.at {
		after, err = tags.Skip(ctx, s.src, after)
	}
	if err != nil || after >= s.src.Size() {
		return err
	}
	s.samples++
	return source.Damagedf(s.src, last.at, "from here on the frames are cut short or damaged")
}

func (s *stream) readMetadata(ctx context.Context) error {
	at, err := tags.Skip(ctx, s.src, 0)
	if err != nil {
		return err
	}
	head, err := source.Read(ctx, s.src, at, 8+streamInfoSize)
	if err != nil {
		return err
	}
	if string(head[:4]) != magic {
		return source.Unsupportedf(s.src, "not a FLAC file")
	}
	packed := binary.BigEndian.Uint64(head[18:])
	s.rate, s.channels, s.depth, s.samples = int64(packed>>44), int(packed>>41&7)+1, int(packed>>36&31)+1, int64(packed&(1<<36-1))
	s.blockSize, s.item = int(binary.BigEndian.Uint16(head[10:])), dtype.Int16
	if s.depth > 16 {
		s.item = dtype.Int32
	}
	if head[4]&0x7f != 0 || s.blockSize == 0 {
		return source.Damagedf(s.src, at+4, "the first block is no valid STREAMINFO")
	}
	s.framesAt = at + int64(len(magic))
	for range maxBlocks {
		if err := source.ReadFull(ctx, s.src, head[:4], s.framesAt); err != nil {
			return err
		}
		if s.framesAt += 4 + int64(binary.BigEndian.Uint32(head)&0xffffff); head[0]&0x80 != 0 {
			return s.readFirstNumber(ctx)
		}
	}
	return source.Unsupportedf(s.src, "it has more than the limit of %d blocks of metadata", maxBlocks)
}

func (s *stream) readFirstNumber(ctx context.Context) error {
	head, err := source.Read(ctx, s.src, s.framesAt, max(min(maxHeaderSize, s.src.Size()-s.framesAt), 0))
	if h, ok := s.parseHeader(head); ok {
		s.firstNumber = h.number
	}
	return err
}

// decode fills dst with the samples from one number up to another.
func (s *stream) decode(ctx context.Context, dst []byte, from, to int64) error {
	frames, err := s.frames(ctx)
	if err != nil {
		return err
	}
	if end := frames[len(frames)-1]; end.first < to {
		return source.Damagedf(s.src, end.at, "no frame holds sample %d of %d; it is cut short or damaged", end.first, s.samples)
	}
	step := int64(s.channels * s.item.Size)
	clear(dst[(to-from)*step:])
	d := decoders.Get().(*decoder)
	defer decoders.Put(d)
	for i := sort.Search(len(frames), func(i int) bool { return frames[i].first > from }) - 1; frames[i].first < to; i++ {
		f, next := frames[i], frames[i+1]
		err := source.View(ctx, s.src, f.at, min(next.at-f.at, maxFrameSize), func(b []byte) error {
			if err := d.decodeFrame(s, b, int(next.first-f.first)); err != nil {
				return raster.Blame(s.src, fmt.Sprintf("offset %d: FLAC frame", f.at), err)
			}
			return nil
		})
		if err != nil {
			return err
		}
		start := max(from, f.first)
		d.interleave(s, dst[(start-from)*step:], int(start-f.first), int(min(to, next.first)-f.first))
	}
	return nil
}
