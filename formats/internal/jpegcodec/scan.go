package jpegcodec

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/arrayfs/arrayfs/internal/fault"
)

const blockSize = 64

// A block is the coefficients of 8 x 8 samples, row by row.
type block [blockSize]int16

// zigzag gives a coefficient's place in a block from its place in the stream.
var zigzag = func() (order [blockSize]uint8) {
	k := 0
	for diagonal := range 15 {
		for i := max(diagonal-7, 0); i <= min(diagonal, 7); i++ {
			row, column := i, diagonal-i
			if diagonal%2 == 0 {
				row, column = column, row
			}
			order[k], k = uint8(8*row+column), k+1
		}
	}
	return order
}()

var errBadCode = errors.New("its coded data is garbled")

// A scan's segment is a count of components; for each its id and its DC and AC
// tables (4 bits each); the first and last coefficient; and the lowest bit that
// earlier scans gave and that this one gives (4 bits each).
type scan struct {
	parts       []scanPart
	first, last int
	refines     bool
	shift       uint
	// spare holds a block of a sequential scan, which is whole at once.
	spare block
}

type scanPart struct {
	*component
	dcTable, acTable byte
	// lastDC is what the next block's DC coefficient is coded against.
	lastDC int32
	// context is the size of the last difference, on which arithmetic coding conditions the next.
	context int
}

// An entropyDecoder reads the coded data between two restarts.
type entropyDecoder interface {
	start(data []byte)
	// decode adds to b what the scan holds of it.
	decode(p *scanPart, b *block) error
	// rest returns the data that was not used. It fails if more was used than there is.
	rest() ([]byte, error)
}

func (d *decoder) parseScan(body []byte) (*scan, error) {
	if len(body) < 6 || len(body) != 4+2*int(body[0]) {
		return nil, errors.New("a scan's header is malformed")
	}
	s, tail := &scan{last: blockSize - 1}, body[len(body)-3:]
	if d.progressive {
		s.first, s.last, s.refines, s.shift = int(tail[0]), int(tail[1]), tail[2]>>4 != 0, uint(tail[2]&15)
		if s.first > s.last || s.last >= blockSize || s.first == 0 && s.last > 0 || s.first > 0 && body[0] > 1 || s.shift > 13 {
			return nil, fmt.Errorf("a scan has the impossible band %d", tail)
		}
	}
	for b := range slices.Chunk(body[1:len(body)-3], 2) {
		c := d.findComponent(b[0], s.parts)
		if c == nil || d.quant[c.quantNumber] == nil || b[1]>>4 > 3 || b[1]&15 > 3 {
			return nil, fmt.Errorf("a scan needs channel %d or its tables, which no header gives", b[0])
		}
		if c.known == [blockSize]uint8{} {
			c.quant = *d.quant[c.quantNumber]
		}
		for k := s.first; k <= s.last; k++ {
			c.known[k] = uint8(s.shift) + 1
		}
		s.parts = append(s.parts, scanPart{component: c, dcTable: b[1] >> 4, acTable: b[1] & 15})
	}
	return s, nil
}

// findComponent passes over those that are taken, since some writers give several one id.
func (d *decoder) findComponent(id byte, taken []scanPart) *component {
	for i := range d.components {
		if c := &d.components[i]; c.id == id && !slices.ContainsFunc(taken, func(p scanPart) bool { return p.component == c }) {
			return c
		}
	}
	return nil
}

// readScan decodes the data after a scan's segment, and returns what follows it.
func (d *decoder) readScan(body, data []byte) ([]byte, error) {
	if d.scans++; d.scans > maxScans {
		return nil, fault.Unsupportedf("it has more than the limit of %d scans; save it again", maxScans)
	}
	s, err := d.parseScan(body)
	if err != nil {
		return nil, err
	}
	var coded entropyDecoder
	if d.arithmetic {
		coded = &arithmeticDecoder{scan: s, limits: &d.limits}
	} else if coded, err = d.newHuffmanDecoder(s); err != nil {
		return nil, err
	}
	// The unit of a scan of one component is one block.
	across, down := ceilDiv(s.parts[0].width, 8), ceilDiv(s.parts[0].height, 8)
	if len(s.parts) > 1 {
		across, down = ceilDiv(d.Width, 8*d.across), ceilDiv(d.Height, 8*d.down)
	}
	coded.start(data)
	for unit := range across * down {
		if d.interval > 0 && unit > 0 && unit%d.interval == 0 {
			if err := s.restart(coded, unit/d.interval-1); err != nil {
				return nil, err
			}
		}
		if err := s.readUnit(coded, unit%across, unit/across); err != nil {
			return nil, err
		}
	}
	return coded.rest()
}

func (s *scan) restart(coded entropyDecoder, number int) error {
	data, err := coded.rest()
	if err != nil {
		return err
	}
	marker, data := nextMarker(data)
	if marker == 0 {
		return io.ErrUnexpectedEOF
	}
	if int(marker) != firstRestart+number%8 {
		return fmt.Errorf("restart marker %d of a scan is missing", number)
	}
	for i := range s.parts {
		s.parts[i].lastDC, s.parts[i].context = 0, 0
	}
	coded.start(data)
	return nil
}

func (s *scan) readUnit(coded entropyDecoder, x, y int) error {
	if len(s.parts) == 1 {
		return s.readBlock(coded, &s.parts[0], x, y)
	}
	for i := range s.parts {
		p := &s.parts[i]
		for row := range p.down {
			for column := range p.across {
				if err := s.readBlock(coded, p, x*p.across+column, y*p.down+row); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (s *scan) readBlock(coded entropyDecoder, p *scanPart, x, y int) error {
	if p.blocks != nil {
		return coded.decode(p, &p.blocks[y*p.blocksAcross+x])
	}
	s.spare = block{}
	err := coded.decode(p, &s.spare)
	p.transform(&s.spare, x, y)
	return err
}
