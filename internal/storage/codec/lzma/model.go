package lzma

import "slices"

// A probability is that of a zero bit, out of 2048.
type probability = uint16

type input = [inputSize]byte

// A rangeCoder is passed by value, and its methods are short, so that it stays in registers.
type rangeCoder struct{ width, code, at uint32 }

// fill must precede each bit.
func (c rangeCoder) fill(in *input) rangeCoder {
	if c.width < 1<<24 {
		return rangeCoder{c.width << 8, c.code<<8 | uint32(in[c.at%inputSize]), c.at + 1}
	}
	return c
}

// flag decodes a bit that the caller branches on.
func (c rangeCoder) flag(p *probability) (rangeCoder, bool) {
	bound := c.width >> 11 * uint32(*p)
	if c.code < bound {
		*p += (2048 - *p) >> 5
		return rangeCoder{bound, c.code, c.at}, false
	}
	*p -= *p >> 5
	return rangeCoder{c.width - bound, c.code - bound, c.at}, true
}

// bit is flag without a branch, for bits that a processor cannot predict. zero is all ones for a zero bit.
func (c rangeCoder) bit(p *probability) (_ rangeCoder, zero uint32) {
	bound := c.width >> 11 * uint32(*p)
	zero = uint32((uint64(c.code) - uint64(bound)) >> 32)
	*p -= uint16(int16(*p-uint16(zero)&2017) >> 5)
	return rangeCoder{(c.width-bound)&^zero | bound&zero, c.code - bound&^zero, c.at}, zero
}

// tree decodes a number below len(p), a power of two, from its high bit down.
func (c rangeCoder) tree(in *input, p []probability) (rangeCoder, uint32) {
	var zero uint32
	n := uint(1)
	for n < uint(len(p)) {
		c, zero = c.fill(in).bit(&p[n])
		n = 2*n + uint(zero+1)
	}
	return c, uint32(n) - uint32(len(p))
}

// reversed decodes a number of so many bits, from its low bit up.
func (c rangeCoder) reversed(in *input, p []probability, bits uint32) (_ rangeCoder, value uint32) {
	var zero uint32
	n := uint32(1)
	for i := range bits {
		c, zero = c.fill(in).bit(&p[n])
		n, value = 2*n+zero+1, value|(zero+1)<<(i&31)
	}
	return c, value
}

// matched decodes a literal that follows a match, by the byte that the match would have gone on with.
func (c rangeCoder) matched(in *input, p []probability, match uint32) (rangeCoder, uint32) {
	var zero uint32
	n, agrees := uint32(1), uint32(0x100)
	for n < 0x100 {
		match <<= 1
		c, zero = c.fill(in).bit(&p[agrees+match&agrees+n])
		n, agrees = 2*n+zero+1, agrees&(match^zero)
	}
	return c, n
}

// The places of the probabilities of a length.
const (
	lengthLow    = 2
	lengthMiddle = lengthLow + 16*8
	lengthHigh   = lengthMiddle + 16*8
	lengthSize   = lengthHigh + 256
)

// length decodes that of a match, less the least, which is 2.
func (c rangeCoder) length(in *input, p []probability, position uint32) (_ rangeCoder, n uint32) {
	var longer bool
	if c, longer = c.fill(in).flag(&p[0]); !longer {
		return c.tree(in, p[lengthLow+8*position:][:8])
	}
	if c, longer = c.fill(in).flag(&p[1]); !longer {
		c, n = c.tree(in, p[lengthMiddle+8*position:][:8])
		return c, 8 + n
	}
	c, n = c.tree(in, p[lengthHigh:][:256])
	return c, 16 + n
}

// The places of all probabilities but those of literals, under the specification's names.
const (
	isMatch     = 0
	isRep0Long  = isMatch + states*16
	isRep       = isRep0Long + states*16
	isRepG0     = isRep + states
	isRepG1     = isRepG0 + states
	isRepG2     = isRepG1 + states
	posSlot     = isRepG2 + states
	posSpecial  = posSlot + 4*64
	align       = posSpecial + 128
	matchLength = align + 16
	repLength   = matchLength + lengthSize
	modelSize   = repLength + lengthSize

	// The first literalStates of the states follow a literal.
	states, literalStates = 12, 7
	literalSize           = 0x300
)

// distance decodes that of a match, less one.
func (c rangeCoder) distance(in *input, p *[modelSize]probability, length uint32) (_ rangeCoder, n uint32) {
	c, slot := c.tree(in, p[posSlot+64*min(length, 3):][:64])
	if slot < 4 {
		return c, slot
	}
	bits := slot/2 - 1
	base := (2 | slot&1) << bits
	if slot < 14 {
		c, n = c.reversed(in, p[posSpecial+base-slot:], bits)
		return c, base + n
	}
	var direct uint32
	for range bits - 4 {
		c = c.fill(in)
		c.width >>= 1
		zero := uint32(int32(c.code-c.width) >> 31)
		c.code, direct = c.code-c.width&^zero, 2*direct+zero+1
	}
	c, n = c.reversed(in, p[align:], 4)
	return c, base + direct<<4 + n
}

// A model decodes symbols into a window that wraps around.
type model struct {
	rc         rangeCoder
	lc, lp, pb uint32
	state      uint32
	reps       [4]uint32 // the latest distances, less one
	pending    int       // what is left of the latest match

	window
	pos   int
	total int64 // the content since the window was emptied

	literals []probability
	p        [modelSize]probability
	in       input
}

func (m *model) configure(properties byte) error {
	if properties >= 9*5*5 {
		return errCorrupt
	}
	m.lc, m.lp, m.pb = uint32(properties%9), uint32(properties/9%5), uint32(properties/45)
	size := literalSize << (m.lc + m.lp)
	m.literals = slices.Grow(m.literals[:0], size)[:size]
	return nil
}

func (m *model) reset() {
	m.state, m.reps = 0, [4]uint32{}
	for _, all := range [][]probability{m.literals, m.p[:]} {
		for i := range all {
			all[i] = 1024
		}
	}
}

// decode goes on until the window is filled to limit, or the input has passed inputLimit. It reports false for corrupt data.
func (m *model) decode(limit int, inputLimit uint32) bool {
	c, in, p, state := m.rc, &m.in, &m.p, m.state
	origin := m.total - int64(m.pos) // of the window's start, in the content
	pos := m.copyMatch(m.pos, limit)
	for pos < limit && c.at <= inputLimit {
		total := origin + int64(pos)
		position := uint32(total) & (1<<(m.pb&7) - 1)
		var set bool
		var n uint32
		if c, set = c.fill(in).flag(&p[isMatch+16*state+position]); !set {
			m.flush()
			var previous uint32
			if total > 0 {
				previous = uint32(m.ring[m.before(pos, 0)])
			}
			literal := m.literals[literalSize*(uint32(total)&(1<<(m.lp&7)-1)<<(m.lc&15)+previous>>((8-m.lc)&15)):]
			if state < literalStates {
				c, n = c.tree(in, literal[:0x100])
			} else {
				c, n = c.matched(in, literal, uint32(m.ring[m.before(pos, m.reps[0])]))
			}
			m.ring[pos], state = byte(n), uint32("\x00\x00\x00\x00\x01\x02\x03\x04\x05\x06\x04\x05"[state])
			pos++
			continue
		}
		next := [2]uint32{8, 11} // the state that follows a literal's, and a match's
		if c, set = c.fill(in).flag(&p[isRep+state]); !set {
			c, n = c.length(in, p[matchLength:], position)
			m.reps[3], m.reps[2], m.reps[1] = m.reps[2], m.reps[1], m.reps[0]
			c, m.reps[0] = c.distance(in, p, n)
			m.pending, next = int(n)+2, [2]uint32{7, 10}
		} else if c, set = m.repeat(c, state, position); set {
			c, n = c.length(in, p[repLength:], position)
			m.pending = int(n) + 2
		} else {
			m.pending, next[0] = 1, 9
		}
		if state = next[state/literalStates&1]; int64(m.reps[0]) >= min(total, int64(len(m.ring)-slack)) {
			m.rc = c
			return false
		}
		pos = m.copyMatch(pos, limit)
	}
	m.flush()
	m.rc, m.state, m.pos, m.total = c, state, pos, origin+int64(pos)
	return true
}

// repeat moves the distance that is used again to the front. It reports false for a match of one byte.
func (m *model) repeat(c rangeCoder, state, position uint32) (_ rangeCoder, long bool) {
	var older bool
	if c, older = c.fill(&m.in).flag(&m.p[isRepG0+state]); !older {
		return c.fill(&m.in).flag(&m.p[isRep0Long+16*state+position])
	}
	r := &m.reps
	if c, older = c.fill(&m.in).flag(&m.p[isRepG1+state]); !older {
		r[0], r[1] = r[1], r[0]
	} else if c, older = c.fill(&m.in).flag(&m.p[isRepG2+state]); !older {
		r[0], r[1], r[2] = r[2], r[0], r[1]
	} else {
		r[0], r[1], r[2], r[3] = r[3], r[0], r[1], r[2]
	}
	return c, true
}

// copyMatch has what is pending copied, as far as limit, and returns where that ends.
func (m *model) copyMatch(pos, limit int) int {
	n := min(m.pending, limit-pos)
	m.pending -= n
	m.copyLater(pos, m.reps[0], n)
	return pos + n
}
