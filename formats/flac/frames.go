package flac

import (
	"bytes"
	"context"
	"encoding/binary"
	"math/bits"

	"github.com/arrayfs/arrayfs/internal/resources/cache"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// A frame is a header, a subframe for each channel, and a CRC-16. The header is:
//
//	bits  field
//	15    sync code
//	1     the number counts samples, and not frames
//	4, 4  codes for the samples in the frame and for the rate
//	4     channels less 1, or a kind of stereo
//	3, 1  code for the bits a sample; 0
//	      the number, coded like UTF-8; what the two codes left out; CRC-8
const (
	syncCode      = 0xfff8
	maxHeaderSize = 16
	// maxFrameSize is twice what 65,536 uncompressed samples of 8 channels take.
	maxFrameSize = 4 << 20
	scanSize     = 1 << 20

	leftSide, sideRight, midSide = 8, 9, 10
)

var depthCodes = [8]int{0, 8, 12, -1, 16, 20, 24, 32}

type frameHeader struct {
	size, samples int
	number        int64
	countsSamples bool
	stereo        int
}

// parseHeader reports whether b starts with the header of a frame of this stream.
func (s *stream) parseHeader(data []byte) (h frameHeader, ok bool) {
	var b [maxHeaderSize]byte
	copy(b[:], data)
	h.countsSamples, h.stereo = b[1]&1 != 0, int(b[3]>>4)
	channels, depth := h.stereo+1, depthCodes[b[3]>>1&7]
	if h.stereo >= leftSide {
		channels = 2
	}
	more := bits.LeadingZeros8(^b[4])
	if binary.BigEndian.Uint16(b[:])&^1 != syncCode || h.stereo > midSide || channels != s.channels || depth != 0 && depth != s.depth || more > 7 {
		return h, false
	}
	h.number, h.size = int64(b[4]&(0x7f>>more)), 4+max(more, 1)
	for _, next := range b[5:h.size] {
		h.number = h.number<<6 | int64(next&0x3f)
	}
	switch code := b[2] >> 4; {
	case code == 1:
		h.samples = 192
	case code >= 2 && code <= 5:
		h.samples = 144 << code
	case code == 6:
		h.samples, h.size = int(b[h.size])+1, h.size+1
	case code == 7:
		h.samples, h.size = int(binary.BigEndian.Uint16(b[h.size:]))+1, h.size+2
	case code >= 8:
		h.samples = 1 << code
	}
	h.size += [16]int{12: 1, 13: 2, 14: 2}[b[2]&15] + 1
	return h, h.samples > 0 && h.size <= len(data) && crc8(b[:h.size]) == 0
}

// A place is where a frame starts, in the file and in samples.
type place struct{ at, first int64 }

// frames returns the places of the frames, and then of their end. A frame does
// not give its length, so the next is known by a valid header that has the
// next number. The list stops where there is none.
func (s *stream) frames(ctx context.Context) ([]place, error) {
	return cache.Value(ctx, s.cache, cache.Key{Owner: s.owner}, func(ctx context.Context) ([]place, int64, error) {
		var found []place
		var samples int64
		for at := s.framesAt; at < s.src.Size(); at += scanSize {
			err := source.View(ctx, s.src, at, min(scanSize+maxHeaderSize, s.src.Size()-at), func(b []byte) error {
				found, samples = s.scan(b, at, found, samples)
				return nil
			})
			if err != nil {
				return nil, 0, err
			}
		}
		found = append(found, place{s.src.Size(), samples})
		return found, 16 * int64(cap(found)), nil
	})
}

func (s *stream) scan(b []byte, at int64, found []place, samples int64) ([]place, int64) {
	for i, end := 0, min(len(b), scanSize); ; i++ {
		skip := bytes.IndexByte(b[i:end], syncCode>>8)
		if skip < 0 {
			return found, samples
		}
		if i += skip; i+1 < len(b) && b[i+1]&^1 != syncCode&0xff {
			continue
		}
		h, ok := s.parseHeader(b[i:])
		if h.number -= s.firstNumber; ok && (h.countsSamples && h.number == samples || !h.countsSamples && h.number == int64(len(found))) {
			found, samples = append(found, place{at + int64(i), samples}), samples+int64(h.samples)
		}
	}
}

func crc8(b []byte) (crc byte) {
	for _, next := range b {
		crc ^= next
		for range 8 {
			crc = crc<<1 ^ crc>>7*0x07
		}
	}
	return crc
}

// crc16Tables[k][b] is the CRC of byte b followed by k zeros.
var crc16Tables = func() (tables [8][256]uint16) {
	for b := range 256 {
		crc := uint16(b) << 8
		for k := range tables {
			for range 8 {
				crc = crc<<1 ^ crc>>15*0x8005
			}
			tables[k][b] = crc
		}
	}
	return tables
}()

func portableCRC16(crc uint16, b []byte) uint16 {
	t := &crc16Tables
	for ; len(b) >= 8; b = b[8:] {
		later := t[5][b[2]] ^ t[4][b[3]] ^ t[3][b[4]] ^ t[2][b[5]] ^ t[1][b[6]] ^ t[0][b[7]]
		crc = t[7][b[0]^byte(crc>>8)] ^ t[6][b[1]^byte(crc)] ^ later
	}
	for _, next := range b {
		crc = crc<<8 ^ t[0][next^byte(crc>>8)]
	}
	return crc
}
