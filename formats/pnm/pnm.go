// Package pnm reads the Netpbm pictures (PBM, PGM, PPM, PAM) and their
// floating-point relative, PFM, as arrays of their stored samples.
package pnm

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/raster"
	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// Format is PBM, PGM, PPM and PAM.
var Format = &formats.Format{
	Name:       "pnm",
	Extensions: []string{".pnm", ".pbm", ".pgm", ".ppm", ".pam"},
	Leaf:       true,
	Sniff:      sniffer("1234567"),
	Open:       opener(readPNM),
}

// A file starts with words of text:
//
//	P1 P4  width height          bits, 1 for black
//	P2 P5  width height maxval   gray
//	P3 P6  width height maxval   RGB
//	P7     WIDTH w HEIGHT h DEPTH channels MAXVAL maxval ... ENDHDR
//
// P1 to P3 go on in text. In the others one white byte ends the header, and
// samples take two bytes, big-endian, if maxval is over 255.
type header struct {
	raster.Picture
	kind   byte
	maxval int
}

func sniffer(kinds string) func(context.Context, formats.Input, []byte) formats.Match {
	return func(_ context.Context, _ formats.Input, head []byte) formats.Match {
		if len(head) < 3 || head[0] != 'P' || strings.IndexByte(kinds, head[1]) < 0 || !raster.IsSpace(head[2]) && head[2] != '#' {
			return formats.No
		}
		w := raster.Words{Text: head, At: 2}
		if width, height := w.Number(), w.Number(); width > 0 && height > 0 {
			return formats.Likely
		}
		if strings.Contains(string(head), "\nENDHDR") {
			return formats.Likely
		}
		return formats.IfNamed
	}
}

func readPNM(ctx context.Context, env *formats.Env, src source.Source, at int64, words *raster.Words) (p picture, err error) {
	magic := words.Next()
	if at == 0 && (len(magic) != 2 || magic[0] != 'P' || magic[1] < '1' || magic[1] > '7') {
		return p, source.Unsupportedf(src, "not a PBM, PGM, PPM or PAM file")
	} else if len(magic) != 2 || magic[1] > '7' {
		return p, source.Damagedf(src, at, "a picture starts with %.8q", magic)
	}
	h := parseHeader(magic[1], words)
	if min(h.Width, h.Height, h.Channels, h.maxval) <= 0 || h.maxval > math.MaxUint16 {
		return p, source.Damagedf(src, at+int64(words.At), "the header lacks a size, or a greatest value from 1 to 65535")
	}
	if h.kind <= '3' {
		p, err = h.textPicture(ctx, env, src, at+int64(words.At))
	} else {
		p, err = h.binaryPicture(ctx, env, src, at, words)
	}
	if err == nil && h.kind != '1' && h.kind != '4' {
		p.array.Data = p.array.Data.WithAttrs(value.Object{}.With("maxval", value.Int(h.maxval)))
	}
	return p, err
}

func parseHeader(kind byte, words *raster.Words) *header {
	h := &header{kind: kind, maxval: 1, Picture: raster.Picture{Channels: 1, Type: dtype.Uint8}}
	switch kind {
	case '1', '4':
		h.Width, h.Height = words.Number(), words.Number()
	case '7':
		fields := map[string]*int{"WIDTH": &h.Width, "HEIGHT": &h.Height, "DEPTH": &h.Channels, "MAXVAL": &h.maxval}
		for word := string(words.Next()); word != "ENDHDR" && word != ""; word = string(words.Next()) {
			if field := fields[word]; field != nil {
				*field = words.Number()
			}
		}
	case '3', '6':
		h.Channels = 3
		fallthrough
	default:
		h.Width, h.Height, h.maxval = words.Number(), words.Number(), words.Number()
	}
	if h.maxval > math.MaxUint8 {
		h.Type = dtype.Uint16.WithOrder(true)
	}
	return h
}

func (h *header) textPicture(ctx context.Context, env *formats.Env, src source.Source, at int64) (p picture, err error) {
	p.Picture = h.Picture
	if p.end, err = textEnd(ctx, src, at); err != nil {
		return p, err
	}
	if int64(h.Width) > (p.end-at)/int64(h.Height)/int64(h.Channels) {
		return p, raster.TooShort(src, h.Picture)
	}
	p.array, err = h.Decoded(env, source.Section(src, at, p.end-at), "text", func(dst, text []byte) error { return h.parseText(dst, &raster.Words{Text: text}) })
	return p, err
}

// textEnd returns the offset of the next "P" that is in no comment, or the file's size.
func textEnd(ctx context.Context, src source.Source, at int64) (int64, error) {
	in := bufio.NewReader(io.NewSectionReader(source.ReaderAt(ctx, src), at, src.Size()-at))
	for comment := false; ; at++ {
		b, err := in.ReadByte()
		if errors.Is(err, io.EOF) || b == 'P' && !comment {
			return at, nil
		} else if err != nil {
			return 0, err
		}
		comment = b == '#' || comment && b != '\n' && b != '\r'
	}
}

func (h *header) binaryPicture(ctx context.Context, env *formats.Env, src source.Source, at int64, words *raster.Words) (p picture, err error) {
	size := int64(h.Size())
	if h.kind == '4' {
		size = int64((h.Width+7)/8) * int64(h.Height)
	}
	if at, err = dataAt(ctx, src, at, words, size); err != nil {
		return p, err
	}
	p.Picture, p.end = h.Picture, at+size
	if h.kind == '4' {
		if err = source.CheckRange(src, at, size); err == nil {
			p.array, err = h.Decoded(env, source.Section(src, at, size), "packed", h.unpack)
		}
		return p, err
	}
	data, err := raster.Stored(src, at, h.Type, h.Shape())
	if err == nil {
		p.array, err = h.Array(data)
	}
	return p, err
}

// dataAt returns where size bytes of samples start, after the header at an offset:
// past a comment and one white byte, or CR LF if only then the file or the picture ends with them.
func dataAt(ctx context.Context, src source.Source, at int64, words *raster.Words, size int64) (int64, error) {
	if rest := words.Text[words.At:]; bytes.HasPrefix(rest, []byte("#")) {
		words.At += bytes.IndexAny(append(slices.Clip(rest), '\n'), "\r\n")
	}
	at += int64(words.At) + 1
	if !bytes.HasPrefix(words.Text[words.At:], []byte("\r\n")) || size < 0 || size >= src.Size()-at {
		return at, nil
	}
	next, err := findPicture(ctx, src, at+1+size)
	if at+1+size == src.Size() || next >= 0 {
		at++
	}
	return at, err
}

func (h *header) unpack(dst, packed []byte) error {
	for y := range h.Height {
		raster.Unpack(dst[y*h.Width:][:h.Width], packed[y*((h.Width+7)/8):], 1, 255)
	}
	for i := range dst {
		dst[i] = ^dst[i]
	}
	return nil
}

func (h *header) parseText(dst []byte, words *raster.Words) error {
	if h.kind == '1' {
		return parseBits(dst, words)
	}
	for ; len(dst) > 0; dst = dst[h.Type.Size:] {
		n := words.Number()
		switch {
		case n < 0 || n > h.maxval:
			return fmt.Errorf("a number from 0 to %d is missing %d bytes after the header", h.maxval, words.At)
		case h.Type.Size == 1:
			dst[0] = byte(n)
		default:
			binary.BigEndian.PutUint16(dst, uint16(n))
		}
	}
	return nil
}

// parseBits reads digits, which need no space between them.
func parseBits(dst []byte, words *raster.Words) error {
	for len(dst) > 0 {
		word := words.Next()
		if len(word) == 0 {
			return io.ErrUnexpectedEOF
		}
		for _, digit := range word[:min(len(word), len(dst))] {
			if digit != '0' && digit != '1' {
				return fmt.Errorf("%q, %d bytes after the header, is not a bit", digit, words.At)
			}
			dst[0], dst = 255*('1'-digit), dst[1:]
		}
	}
	return nil
}
