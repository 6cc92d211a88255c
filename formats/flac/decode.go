package flac

import (
	"encoding/binary"
	"errors"
	"io"
	"math/bits"
	"slices"
	"sync"
)

var errSubframe = errors.New("a subframe breaks the format's rules")

// A decoder reads one frame's bits, highest first. Past the end it reads
// zeros, which decodeFrame notices afterwards.
type decoder struct {
	data     []byte
	at       uint // in bits
	channels [8][]int64
}

var decoders = sync.Pool{New: func() any { return new(decoder) }}

// peek returns the next 57 bits or more, at the top.
func (d *decoder) peek() uint64 {
	if i := d.at / 8; i+8 <= uint(len(d.data)) {
		return binary.BigEndian.Uint64(d.data[i:]) << (d.at % 8)
	}
	var tail [8]byte
	copy(tail[:], d.data[min(d.at/8, uint(len(d.data))):])
	return binary.BigEndian.Uint64(tail[:]) << (d.at % 8)
}

func (d *decoder) unsigned(n uint) uint {
	v := d.peek() >> (64 - n)
	d.at += n
	return uint(v)
}

func (d *decoder) signed(n uint) int64 {
	if n == 0 {
		return 0
	}
	v := int64(d.peek()) >> (64 - n)
	d.at += n
	return v
}

// unary counts the zeros before a one.
func (d *decoder) unary() (n uint) {
	for d.at/8 < uint(len(d.data)) {
		zeros := uint(bits.LeadingZeros64(d.peek()))
		if zeros < 56 {
			d.at += zeros + 1
			return n + zeros
		}
		d.at, n = d.at+56, n+56
	}
	return n
}

func (d *decoder) fill(samples []int64, depth uint) {
	for i := range samples {
		samples[i] = d.signed(depth)
	}
}

func (d *decoder) decodeFrame(s *stream, frame []byte, samples int) error {
	defer func() { d.data = nil }()
	h, ok := s.parseHeader(frame)
	if !ok || h.samples != samples {
		return errors.New("its header has changed")
	}
	d.data, d.at = frame, 8*uint(h.size)
	for c := range s.channels {
		depth := uint(s.depth)
		if h.stereo >= leftSide && (c == 0) == (h.stereo == sideRight) {
			depth++ // A difference needs one more bit.
		}
		d.channels[c] = slices.Grow(d.channels[c][:0], samples)[:samples]
		if err := d.subframe(d.channels[c], depth); err != nil {
			return err
		}
	}
	end := d.frameSize()
	if end > len(frame) {
		return io.ErrUnexpectedEOF
	}
	if crc16(frame[:end]) != 0 {
		return errors.New("it fails its checksum")
	}
	restoreStereo(d.channels[0], d.channels[1], h.stereo)
	return nil
}

// frameSize is the length of the frame whose subframes have been read, with its CRC.
func (d *decoder) frameSize() int { return int(d.at+7)/8 + 2 }

func restoreStereo(a, b []int64, stereo int) {
	if stereo < leftSide {
		return
	}
	for i := range a {
		switch stereo {
		case leftSide:
			b[i] = a[i] - b[i]
		case sideRight:
			a[i] += b[i]
		default:
			sum := a[i]<<1 | b[i]&1
			a[i], b[i] = (sum+b[i])>>1, (sum-b[i])>>1
		}
	}
}

// fixedWeights are the predictors that need no coefficients, oldest sample first.
var fixedWeights = [][]int64{{}, {1}, {-1, 2}, {1, -3, 3}, {-1, 4, -6, 4}}

// A subframe starts with 0, its kind (6 bits), and a flag that a unary count of
// low bits, zero in every sample, follows.
func (d *decoder) subframe(samples []int64, depth uint) (err error) {
	const constant, verbatim, fixed, linear = 0, 1, 8, 32
	kind, wasted := int(d.unsigned(7)), uint(0)
	if d.unsigned(1) == 1 {
		wasted = d.unary() + 1
	}
	if wasted >= depth {
		return errSubframe
	}
	switch depth -= wasted; {
	case kind == constant:
		v := d.signed(depth)
		for i := range samples {
			samples[i] = v
		}
	case kind == verbatim:
		d.fill(samples, depth)
	case kind >= fixed && kind < fixed+len(fixedWeights):
		err = d.predicted(samples, depth, kind-fixed, fixedWeights[kind-fixed])
	case kind >= linear && kind < 2*linear:
		err = d.predicted(samples, depth, kind-linear+1, nil)
	default:
		return errSubframe
	}
	for i := 0; wasted > 0 && i < len(samples); i++ {
		samples[i] <<= wasted
	}
	return err
}

// predicted reads the first samples, the weights if they are nil, and the errors of prediction.
func (d *decoder) predicted(samples []int64, depth uint, order int, weights []int64) error {
	if order > len(samples) {
		return errSubframe
	}
	d.fill(samples[:order], depth)
	var stored [32]int64
	var shift int64
	if weights == nil {
		precision := d.unsigned(4) + 1
		shift, weights = d.signed(5), stored[:order]
		d.fill(weights, precision)
		slices.Reverse(weights)
	}
	if shift < 0 || !d.residuals(samples, order) {
		return errSubframe
	}
	restore(samples, weights, uint(shift))
	return nil
}

// residuals reads equal partitions, each with its own Rice parameter. The first
// lacks the samples that start the predictor.
func (d *decoder) residuals(samples []int64, order int) bool {
	method, split := d.unsigned(2), d.unsigned(4)
	size := len(samples) >> split
	if method > 1 || size<<split != len(samples) || size < order {
		return false
	}
	for start, end := order, size; end <= len(samples); start, end = end, end+size {
		if parameter := d.unsigned(4 + method); parameter == 16<<method-1 {
			d.fill(samples[start:end], d.unsigned(5))
		} else {
			d.rice(samples[start:end], parameter)
		}
	}
	return true
}

func (d *decoder) rice(residuals []int64, parameter uint) {
	for len(residuals) > 0 {
		n := d.riceRun(residuals, parameter)
		if n == 0 {
			folded := uint64(d.unary()) << parameter
			residuals[0], n = unfold(folded|uint64(d.unsigned(parameter))), 1
		}
		residuals = residuals[n:]
	}
}

func unfold(folded uint64) int64 { return int64(folded>>1) ^ -int64(folded&1) }

// interleave writes the frame's samples from one position up to another.
func (d *decoder) interleave(s *stream, dst []byte, from, to int) {
	size := s.item.Size
	step, shift := s.channels*size, uint(8*size-s.depth)
	if s.channels == 2 && size == 2 {
		packPairs(dst[:4*(to-from)], d.channels[0][from:to], d.channels[1][from:to], shift)
		return
	}
	for c := range s.channels {
		for i, v := range d.channels[c][from:to] {
			if out := dst[i*step+c*size:]; size == 2 {
				binary.LittleEndian.PutUint16(out, uint16(v<<shift))
			} else {
				binary.LittleEndian.PutUint32(out, uint32(v<<shift))
			}
		}
	}
}
