package mib

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/arrayfs/arrayfs/formats/internal/frames"
	"github.com/arrayfs/arrayfs/formats/internal/unpack"
	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// Each frame starts with a header of text, padded to its length:
//
//	MQ1,number,header length,chips,width,height,type,layout,...,MQ1A,time,exposure,bit depth,
//
// Pixels of type U08, U16, U32 or U64 are big-endian. Type R64 is the chips'
// own readout: big-endian 64-bit words, with the first pixel in the lowest bits.
const (
	frameMagic = "MQ1,"
	// maxHeader is how much of a header is read. That of four chips has 768 bytes.
	maxHeader = 4096
	chipSide  = 256
)

type frameHeader struct {
	number int64
	layout
	time, exposure string
}

// A layout is what all the frames of a recording share.
type layout struct {
	headerSize, chips, width, height int64
	kind, assembly                   string
	// depth is 0 where the header is too old to give it.
	depth int64
}

func readFrameHeader(ctx context.Context, file source.Source, at int64) (h frameHeader, err error) {
	b, err := source.Read(ctx, file, at, min(file.Size()-at, maxHeader))
	if err != nil {
		return h, err
	}
	fields := strings.SplitN(string(b), ",", 4)
	if len(fields) == 4 && bytes.HasPrefix(b, []byte(frameMagic)) {
		h.headerSize, _ = strconv.ParseInt(fields[2], 10, 32) // 0 is refused below.
	}
	fields = strings.Split(strings.TrimRight(string(b[:min(max(h.headerSize, 0), int64(len(b)))]), "\x00 ,"), ",")
	if len(fields) < 8 {
		return h, source.Damagedf(file, at, "no Merlin frame header starts here")
	}
	for i, number := range []*int64{&h.number, &h.headerSize, &h.chips, &h.width, &h.height} {
		if *number, err = frames.Count(file, "a field of a frame's header", fields[i+1]); err != nil {
			return h, err
		}
	}
	h.kind, h.assembly = strings.ToUpper(fields[6]), strings.TrimSpace(fields[7])
	if len(fields) > 10 {
		h.time, h.exposure = fields[9], fields[10]
	}
	if i := slices.Index(fields, "MQ1A"); i >= 0 && i+3 < len(fields) {
		h.depth, _ = strconv.ParseInt(strings.TrimSpace(fields[i+3]), 10, 8) // Unknown is 0.
	}
	return h, nil
}

func (h *frameHeader) attrs() value.Object {
	return value.Object{}.
		With("pixel_type", value.Text(h.kind)).
		With("bit_depth", value.Int(h.depth)).
		With("chips", value.Int(h.chips)).
		With("layout", value.Text(h.assembly)).
		With("time", value.Text(h.time)).
		With("exposure_s", frames.Fact(h.exposure))
}

var integers = map[string]dtype.Type{"U08": dtype.Uint8, "U16": dtype.Uint16, "U32": dtype.Uint32, "U64": dtype.Uint64}

// A packing is how raw pixels of one depth are stored.
type packing struct {
	item dtype.Type
	bits int64
	// unpack turns whole words into pixels.
	unpack func(dst, words []byte)
}

var packings = map[int64]packing{
	1:  {dtype.Uint8, 1, unpack.Bits},
	6:  {dtype.Uint8, 8, unpack.Words},
	12: {dtype.Uint16, 16, unpack.Words},
	// Two 12-bit images, high and then low, for which the header doubles the width.
	24: {dtype.Uint32, 32, func(dst, words []byte) { unpack.Halves(dst, words[:len(words)/2], words[len(words)/2:]) }},
}

// newSet starts a set of such frames, with depth for a header that gives none.
func (l layout) newSet(file source.Source, depth int64) (*frames.Set, error) {
	if item, ok := integers[l.kind]; ok {
		return frames.New(file, item.WithOrder(true), l.height, l.width)
	}
	depth = cmp.Or(l.depth, depth)
	p, ok := packings[depth]
	if l.kind != "R64" || !ok {
		return nil, source.Unsupportedf(file, "its pixels have type %.9q and depth %d; arrayfs reads U08, U16, U32, U64, and R64 of depth 1, 6, 12 or 24", l.kind, depth)
	}
	height, width, perWord, decode := l.height, l.width, 64/p.bits, p.unpack
	if depth == 24 {
		width, perWord = width/2, 4
	}
	if l.chips > 1 {
		if !strings.HasPrefix(l.assembly, "2x2") || height != chipSide || width != 4*chipSide || depth == 24 {
			return nil, source.Unsupportedf(file, "it is a raw readout of %d chips as %.9q at depth %d; arrayfs reads one chip, or a whole 2x2 at up to 12 bits", l.chips, l.assembly, depth)
		}
		height, width, decode = 2*chipSide, 2*chipSide, p.unpackQuad
	}
	set, err := frames.New(file, p.item, height, width)
	if err != nil {
		return nil, err
	}
	if height*width%perWord != 0 {
		return nil, source.Damagedf(file, 0, "a raw frame of %d x %d pixels does not fill whole words", height, width)
	}
	set.Packed(fmt.Sprintf("raw %d-bit readout", depth), height*width/perWord*(perWord*p.bits/8), func(dst, stored []byte) error {
		decode(dst, stored)
		return nil
	})
	return set, nil
}

// unpackQuad places four chips. A stored row is a row of each, A B C D. The top
// half of the picture is D C, and the bottom half is A B turned by 180 degrees.
func (p packing) unpackQuad(dst, words []byte) {
	var buffer [2 * chipSide * 2]byte
	in, out := chipSide*int(p.bits)/8, chipSide*p.item.Size
	turned := buffer[:2*out]
	for y := range chipSide {
		row, top := words[4*y*in:][:4*in], dst[2*y*out:]
		p.unpack(top, row[3*in:])
		p.unpack(top[out:], row[2*in:3*in])
		p.unpack(turned, row[:2*in])
		unpack.Reverse(dst[len(dst)-2*(y+1)*out:], turned, p.item.Size)
	}
}
