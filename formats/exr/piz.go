package exr

import (
	"errors"
	"math/bits"
	"slices"
	"sync"
)

// A PIZ chunk treats samples as 16-bit words, channel after channel. Each word
// is replaced by its rank among the words that occur, each channel is put
// through a wavelet, and the result is Huffman coded:
//
//	size  field
//	2, 2  first and last byte of the bitmap that are stored
//	      those bytes: a bit for each word that occurs; 0 always does
//	4     the length of the Huffman data, which follows
const bitmapSize = 1 << 16 / 8

var errPIZHeader = errors.New("its header does not fit it")

type pizDecoder struct {
	huffman
	words  []uint16
	byRank [1 << 16]uint16
}

var pizDecoders = sync.Pool{New: func() any { return new(pizDecoder) }}

func decodePIZ(raw, stored []byte, c chunk, channels []channel) error {
	d := pizDecoders.Get().(*pizDecoder)
	defer pizDecoders.Put(d)
	topRank, coded, err := d.readBitmap(stored)
	if err != nil {
		return err
	}
	d.words = slices.Grow(d.words[:0], len(raw)/2)[:len(raw)/2]
	if err := d.decode(d.words, coded); err != nil {
		return err
	}
	rowSize := len(raw) / c.height
	for _, ch := range channels {
		step := ch.kind.Size / 2
		plane := d.words[ch.before/2*c.width*c.height:][:step*c.width*c.height]
		for word := range step {
			wavelet{plane[word:], c.width, c.height, step, topRank >= 1<<14}.invert()
		}
		for y := range c.height {
			out := raw[y*rowSize+ch.before*c.width:]
			for i, rank := range plane[y*step*c.width:][:step*c.width] {
				le.PutUint16(out[2*i:], d.byRank[rank])
			}
		}
	}
	return nil
}

// readBitmap fills byRank, and returns the highest rank and the Huffman data.
func (d *pizDecoder) readBitmap(stored []byte) (topRank int, coded []byte, err error) {
	if len(stored) < 8 {
		return 0, nil, errPIZHeader
	}
	first, last := int(le.Uint16(stored)), int(le.Uint16(stored[2:]))
	size := max(last-first+1, 0)
	if last >= bitmapSize || len(stored) < 8+size || int(le.Uint32(stored[4+size:])) > len(stored)-8-size {
		return 0, nil, errPIZHeader
	}
	for i, set := range stored[4 : 4+size] {
		for ; set != 0; set &= set - 1 {
			if word := 8*(first+i) + bits.TrailingZeros8(set); word != 0 {
				topRank++
				d.byRank[topRank] = uint16(word)
			}
		}
	}
	clear(d.byRank[topRank+1:])
	return topRank, stored[8+size:][:le.Uint32(stored[4+size:])], nil
}

// A wavelet is a picture under a Haar transform, whose samples are step words apart.
type wavelet struct {
	words               []uint16
	width, height, step int
	// modular is set if samples need more than 14 bits, so that sums wrap.
	modular bool
}

// invert works from the coarsest level to the finest. A level pairs samples
// that are gap apart in squares, and in a last column or row that has no square.
func (w wavelet) invert() {
	s, row := w.words, w.width*w.step
	for gap := 1 << bits.Len(uint(min(w.width, w.height))) >> 2; gap >= 1; gap /= 2 {
		right, below := gap*w.step, gap*row
		pairs := w.width / (2 * gap)
		at := 0
		for range w.height / (2 * gap) {
			i := at
			for range pairs {
				a, c := w.split(s[i], s[i+below])
				b, d := w.split(s[i+right], s[i+right+below])
				s[i], s[i+right] = w.split(a, b)
				s[i+below], s[i+right+below] = w.split(c, d)
				i += 2 * right
			}
			if w.width&gap != 0 {
				s[i], s[i+below] = w.split(s[i], s[i+below])
			}
			at += 2 * below
		}
		if w.height&gap != 0 {
			for range pairs {
				s[at], s[at+right] = w.split(s[at], s[at+right])
				at += 2 * right
			}
		}
	}
}

// split recovers two samples from their mean and their difference.
func (w *wavelet) split(mean, difference uint16) (a, b uint16) {
	if w.modular {
		b = mean - difference>>1
		return b + difference - 1<<15, b
	}
	a = mean + difference&1 + uint16(int16(difference)>>1)
	return a, a - difference
}
