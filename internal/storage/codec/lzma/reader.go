// Package lzma decodes raw LZMA and LZMA2, as the LZMA SDK's lzma-specification.txt describes them.
//
// A solid 7z is read at the speed of its decoder (the benchmark packs.solid_7z), and
// github.com/ulikunitz/xz makes a call through an interface for each byte. A reader serves one goroutine.
package lzma

import (
	"encoding/binary"
	"errors"
	"io"
)

var errCorrupt = errors.New("its LZMA data is corrupt")

const (
	// inputSize holds an LZMA2 chunk, and the zeros that a decoder which runs past it reads.
	inputSize = 1 << 17
	// maxSymbol is more than the input that one symbol takes.
	maxSymbol = 32
)

// A Reader gives the content of a stream.
type Reader struct {
	model
	src io.Reader
	// next begins a chunk.
	next func() error
	err  error

	left   int64 // the content that the chunk still holds
	unread int64 // the input of the chunk that is still in src
	raw    bool  // the chunk is not compressed
	end    uint32
}

// NewReader decodes size bytes of LZMA. properties is the byte that holds lc, lp and pb. It allocates window bytes.
func NewReader(src io.Reader, properties byte, window int, size int64) *Reader {
	r := &Reader{src: src, model: model{window: newWindow(window)}}
	r.next = func() error {
		r.next = func() error { return io.EOF }
		r.left, r.unread = size, 1<<63-1
		if err := r.configure(properties); err != nil {
			return err
		}
		r.reset()
		return r.startRange()
	}
	return r
}

// NewReader2 decodes LZMA2. It allocates window bytes.
func NewReader2(src io.Reader, window int) *Reader {
	r := &Reader{src: src, model: model{window: newWindow(window)}}
	r.next = r.nextChunk
	return r
}

// nextChunk reads the header of a chunk of LZMA2. Sizes are big-endian, and one less than they mean:
//
//	0: the end
//	1 (which empties the window) or 2, size (2 bytes), content
//	from 0x80: content's size (21 bits), stored size (2), from 0xc0 a byte of properties, data;
//	the model starts anew from 0xa0, and the window from 0xe0
func (r *Reader) nextChunk() error {
	var b [6]byte
	if err := r.readFull(b[:1]); err != nil {
		return err
	}
	kind := b[0]
	if kind == 1 || kind >= 0xe0 {
		r.total, r.literals = 0, r.literals[:0]
	}
	switch r.raw = kind < 0x80; {
	case kind == 0:
		return io.EOF
	case r.raw && kind > 2:
		return errCorrupt
	case r.raw:
		err := r.readFull(b[1:3])
		r.left = int64(binary.BigEndian.Uint16(b[1:])) + 1
		return err
	}
	if err := r.readFull(b[1 : 5+kind>>6&1]); err != nil {
		return err
	}
	r.left, r.unread = int64(kind&0x1f)<<16+int64(binary.BigEndian.Uint16(b[1:]))+1, int64(binary.BigEndian.Uint16(b[3:]))+1
	if kind >= 0xc0 && r.configure(b[5]) != nil || len(r.literals) == 0 || r.lc+r.lp > 4 {
		return errCorrupt
	}
	if kind >= 0xa0 {
		r.reset()
	}
	return r.startRange()
}

func (r *Reader) readFull(p []byte) error {
	_, err := io.ReadFull(r.src, p)
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

func (r *Reader) startRange() error {
	r.rc.at, r.end = 0, 0
	if err := r.refill(); err != nil {
		return err
	}
	if r.end < 5 {
		return io.ErrUnexpectedEOF
	} else if r.in[0] != 0 || r.pending > 0 {
		return errCorrupt
	}
	r.rc = rangeCoder{width: 1<<32 - 1, code: binary.BigEndian.Uint32(r.in[1:]), at: 5}
	return nil
}

// refill moves the input that is left to the front, and reads more.
func (r *Reader) refill() error {
	kept := copy(r.in[:], r.in[r.rc.at:r.end])
	n, err := io.ReadFull(r.src, r.in[kept:kept+int(min(r.unread, inputSize/2))])
	r.rc.at, r.end, r.unread = 0, uint32(kept+n), r.unread-int64(n)
	clear(r.in[r.end:][:maxSymbol])
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		r.unread, err = 0, nil
	}
	return err
}

func (r *Reader) Read(p []byte) (int, error) {
	for len(p) > 0 && r.err == nil {
		if r.left == 0 {
			r.err = r.next()
			continue
		}
		if r.pos == len(r.ring) {
			r.pos = 0
		}
		from := r.pos
		if r.err = r.advance(from + int(min(int64(len(p)), int64(len(r.ring)-from), r.left))); r.err == nil {
			r.left -= int64(r.pos - from)
			return copy(p, r.ring[from:r.pos]), nil
		}
	}
	return 0, r.err
}

// advance decodes some of the window, up to limit at most.
func (r *Reader) advance(limit int) error {
	if r.raw {
		from := r.pos
		r.pos, r.total = limit, r.total+int64(limit-from)
		return r.readFull(r.ring[from:limit])
	}
	if r.unread > 0 && r.end-r.rc.at <= maxSymbol {
		if err := r.refill(); err != nil {
			return err
		}
	}
	inputLimit := r.end
	if r.unread > 0 {
		inputLimit -= maxSymbol
	}
	sound := r.decode(limit, inputLimit)
	if r.rc.at > r.end {
		return io.ErrUnexpectedEOF
	} else if !sound {
		return errCorrupt
	}
	return nil
}
