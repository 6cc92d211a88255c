package jpegcodec

import (
	"encoding/hex"
	"errors"
	"slices"
	"sync"
)

// quickBits is the length up to which a code is found in one step.
const quickBits = 9

type huffman struct {
	// quick gives a code's length<<8 | symbol from the next bits, or 0 for a longer code.
	quick [1 << quickBits]uint16
	// By length: end is the first code past those of that length, and a code plus offset indexes symbols.
	end, offset [17]int32
	symbols     []byte
}

// annexK is a segment with the example tables of T.81, which Motion JPEG implies.
const annexK = "0000010501010101010100000000000000000102030405060708090a0b100002010303020403050504040000017d01020300041105122131" +
	"410613516107227114328191a1082342b1c11552d1f02433627282090a161718191a25262728292a3435363738393a434445464748494a53" +
	"5455565758595a636465666768696a737475767778797a838485868788898a92939495969798999aa2a3a4a5a6a7a8a9aab2b3b4b5b6b7b8" +
	"b9bac2c3c4c5c6c7c8c9cad2d3d4d5d6d7d8d9dae1e2e3e4e5e6e7e8e9eaf1f2f3f4f5f6f7f8f9fa01000301010101010101010100000000" +
	"00000102030405060708090a0b1100020102040403040705040400010277000102031104052131061241510761711322328108144291a1b1" +
	"c109233352f0156272d10a162434e125f11718191a262728292a35363738393a434445464748494a535455565758595a636465666768696a" +
	"737475767778797a82838485868788898a92939495969798999aa2a3a4a5a6a7a8a9aab2b3b4b5b6b7b8b9bac2c3c4c5c6c7c8c9cad2d3d4" +
	"d5d6d7d8d9dae2e3e4e5e6e7e8e9eaf2f3f4f5f6f7f8f9fa"

var standardTables = sync.OnceValues(func() (dc, ac [4]*huffman) {
	var d decoder
	body, _ := hex.DecodeString(annexK) // Both are constant.
	_ = d.readHuffmanTables(body)
	return d.dc, d.ac
})

// readHuffmanTables reads tables of a byte (AC or not, and the number), the
// counts of codes of 1 to 16 bits, and the symbols.
func (d *decoder) readHuffmanTables(body []byte) error {
	malformed := errors.New("a Huffman table is malformed")
	for len(body) > 16 {
		kind, counts := body[0], body[1:17]
		h, code, total := &huffman{}, int32(0), int32(0)
		body = body[17:]
		for i, count := range counts {
			length := i + 1
			if code+int32(count) > 1<<length || int(total)+int(count) > len(body) {
				return malformed
			}
			h.offset[length] = total - code
			for range count {
				if spare := quickBits - length; spare >= 0 {
					for low := range int32(1) << spare {
						h.quick[code<<spare|low] = uint16(length)<<8 | uint16(body[total])
					}
				}
				code, total = code+1, total+1
			}
			h.end[length], code = code, code<<1
		}
		h.symbols, body = body[:total], body[total:]
		switch {
		case kind < 4:
			d.dc[kind] = h
		case kind&^3 == 0x10:
			d.ac[kind&3] = h
		default:
			return malformed
		}
	}
	return nil
}

type huffmanDecoder struct {
	bitReader
	*scan
	dc, ac      [4]*huffman
	progressive bool
	// emptyBlocks is how many more blocks have no new coefficient in the scan's band.
	emptyBlocks int32
	garbled     bool
}

func (d *decoder) newHuffmanDecoder(s *scan) (entropyDecoder, error) {
	if slices.ContainsFunc(s.parts, func(p scanPart) bool {
		return s.first == 0 && !s.refines && d.dc[p.dcTable] == nil || s.last > 0 && d.ac[p.acTable] == nil
	}) {
		return nil, errors.New("a scan needs a Huffman table that no header gives")
	}
	return &huffmanDecoder{scan: s, dc: d.dc, ac: d.ac, progressive: d.progressive}, nil
}

func (r *huffmanDecoder) start(data []byte) { r.bitReader, r.emptyBlocks = bitReader{data: data}, 0 }

// symbol reads a code, and leaves at least 16 bits held.
func (r *huffmanDecoder) symbol(h *huffman) uint8 {
	if r.count < 32 {
		r.fill()
	}
	if entry := h.quick[r.held>>(64-quickBits)]; entry != 0 {
		r.take(uint8(entry >> 8))
		return uint8(entry)
	}
	for length := uint8(quickBits + 1); length <= 16; length++ {
		if int32(r.held>>(64-length)) < h.end[length] {
			return h.symbols[r.take(length)+h.offset[length]]
		}
	}
	r.garbled = true
	return 0
}

func (r *huffmanDecoder) decode(p *scanPart, b *block) error {
	switch {
	case r.first > 0:
	case !r.refines:
		size := r.symbol(r.dc[p.dcTable])
		r.garbled = r.garbled || size > 15
		p.lastDC += r.signed(size & 15)
		b[0] = int16(p.lastDC << r.shift)
	case r.bit():
		b[0] |= 1 << r.shift
	}
	switch {
	case r.last == 0:
	case r.refines:
		r.refineAC(r.ac[p.acTable], b)
	case r.emptyBlocks > 0:
		r.emptyBlocks--
	default:
		r.readAC(r.ac[p.acTable], b)
	}
	if r.count < r.padded {
		_, err := r.rest()
		return err
	}
	if r.garbled {
		return errBadCode
	}
	return nil
}

// readAC reads symbols of 4 bits for the zeros before a coefficient and 4 for
// its size. Size 0 is 16 zeros, or else ends this block and perhaps more.
func (r *huffmanDecoder) readAC(h *huffman, b *block) {
	last, shift := r.last, r.shift&15
	for k := max(r.first, 1); k <= last; k++ {
		symbol := r.symbol(h)
		zeros, size := symbol>>4, symbol&15
		k += int(zeros)
		switch {
		case size != 0 && k <= last:
			b[zigzag[k&63]&63] = int16(r.signed(size) << shift)
		case size != 0:
			r.garbled = true
		case zeros < 15:
			if r.progressive {
				r.emptyBlocks = 1<<zeros + r.take(zeros) - 1
			}
			return
		}
	}
}

// refineAC reads one more bit of each coefficient. Only those that were zero have symbols.
func (r *huffmanDecoder) refineAC(h *huffman, b *block) {
	k := r.first
	for ; k <= r.last && r.emptyBlocks == 0; k++ {
		symbol := r.symbol(h)
		zeros, size := symbol>>4, symbol&15
		if size == 0 && zeros < 15 {
			r.emptyBlocks = 1<<zeros + r.take(zeros)
			break
		}
		fresh := int16(r.signed(min(size, 1)) << r.shift)
		if k = r.correct(b, k, int(zeros)); k <= r.last {
			b[zigzag[k]] = fresh
		}
		r.garbled = r.garbled || size > 1 || size == 1 && k > r.last
	}
	if r.emptyBlocks > 0 {
		r.correct(b, k, blockSize)
		r.emptyBlocks--
	}
}

// correct reads a bit of each coefficient from k on that is not zero. It passes
// over so many zeros, and returns the place of the next.
func (r *huffmanDecoder) correct(b *block, k, zeros int) int {
	for ; k <= r.last; k++ {
		if c := &b[zigzag[k&63]&63]; *c == 0 {
			if zeros--; zeros < 0 {
				break
			}
		} else if r.bit() {
			*c = awayFromZero(*c, r.shift)
		}
	}
	return k
}

// awayFromZero sets a bit in the magnitude of c.
func awayFromZero(c int16, bit uint) int16 {
	if c < 0 {
		return -(-c | 1<<bit)
	}
	return c | 1<<bit
}
