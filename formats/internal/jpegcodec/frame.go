package jpegcodec

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/arrayfs/arrayfs/formats/internal/raster"
	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/resources/scratch"
)

// The low bits of a frame's marker, 0xC0 to 0xCF, give its coding. Its segment is:
//
//	offset  size  field
//	0       1     bits a sample
//	1       2, 2  height and width
//	5       1     components
//	6       3     each: its id, blocks across and down in a unit (4 bits each), its quantisation table
const (
	processBits, progressiveProcess, losslessProcess = 3, 2, 3
	hierarchicalBit, arithmeticBit                   = 4, 8

	maxComponents, maxSampling = 4, 4
	// smoothedCoefficients is how many of the first, in zigzag order, libjpeg estimates if scans leave them vague.
	smoothedCoefficients = 10
)

// StartsFrame reports whether a marker's segment gives the picture's size.
func StartsFrame(marker byte) bool {
	return marker>>4 == 0xC && marker != huffmanTables && marker != arithmeticTables && marker != 0xC8
}

// IsArithmetic reports whether the frame that a marker starts has arithmetic coding.
func IsArithmetic(marker byte) bool { return marker&arithmeticBit != 0 }

// Describe reads the segment of a marker that starts a frame.
func Describe(marker byte, body []byte) (raster.Picture, error) {
	f, err := parseFrame(marker, body)
	return f.Picture, err
}

// A frame is coded in units, each of which covers the same pixels in every component.
type frame struct {
	raster.Picture
	progressive, arithmetic bool
	components              []component
	// across and down are the most blocks that a component has in a unit.
	across, down int
}

type component struct {
	id, quantNumber byte
	across, down    int // blocks in a unit
	width, height   int // in samples
	// blocksAcross and blocksDown fill whole units.
	blocksAcross, blocksDown int

	quant   [blockSize]uint16 // as it was at the component's first scan
	blocks  []block           // of a progressive frame
	samples *scratch.Buffer
	// known holds, in zigzag order, 1 more than the lowest bit of each coefficient that a scan has given.
	known [blockSize]uint8
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

func parseFrame(marker byte, body []byte) (f frame, err error) {
	if len(body) < 6 || body[5] == 0 || len(body) != 6+3*int(body[5]) {
		return f, errors.New("its frame header is malformed")
	}
	f.progressive, f.arithmetic = marker&processBits == progressiveProcess, IsArithmetic(marker)
	f.Picture = raster.Picture{
		Height: int(binary.BigEndian.Uint16(body[1:])), Width: int(binary.BigEndian.Uint16(body[3:])),
		Channels: int(body[5]), Type: dtype.Uint8,
	}
	switch {
	case body[0] != 8 || marker&processBits == losslessProcess || marker&hierarchicalBit != 0:
		return f, fault.Unsupportedf("only 8-bit sequential and progressive JPEG is read, and this is %d-bit of process SOF%d; convert it to PNG or TIFF", body[0], marker&15)
	case f.Channels > maxComponents || f.Height == 0:
		return f, fault.Unsupportedf("JPEG of over %d channels, or with its height at the end, is not read; convert it to PNG or TIFF", maxComponents)
	case f.Width == 0:
		return f, errors.New("its width is 0")
	}
	for b := range slices.Chunk(body[6:], 3) {
		c := component{id: b[0], across: int(b[1] >> 4), down: int(b[1] & 15), quantNumber: b[2]}
		if min(c.across, c.down) < 1 || max(c.across, c.down) > maxSampling || c.quantNumber > 3 {
			return f, fmt.Errorf("a channel is sampled %d x %d, with quantisation table %d", c.across, c.down, c.quantNumber)
		}
		f.components, f.across, f.down = append(f.components, c), max(f.across, c.across), max(f.down, c.down)
	}
	for i := range f.components {
		c := &f.components[i]
		if f.across%c.across != 0 || f.down%c.down != 0 {
			return f, fault.Unsupportedf("JPEG whose channels are sampled in a fractional ratio is not read; convert it to PNG or TIFF")
		}
		c.width, c.height = ceilDiv(f.Width*c.across, f.across), ceilDiv(f.Height*c.down, f.down)
		c.blocksAcross, c.blocksDown = ceilDiv(f.Width, 8*f.across)*c.across, ceilDiv(f.Height, 8*f.down)*c.down
	}
	return f, nil
}

func (f *frame) allocate() {
	for i := range f.components {
		c := &f.components[i]
		c.samples = scratch.New(c.blocksAcross * c.blocksDown * blockSize)
		if f.progressive {
			c.blocks = make([]block, c.blocksAcross*c.blocksDown)
		}
	}
}

func (f *frame) release() {
	for i := range f.components {
		if samples := f.components[i].samples; samples != nil {
			samples.Release()
		}
	}
}

// complete reports that scans have given every bit, so that nothing is lost if the stream ends here.
func (f *frame) complete() bool {
	for i := range f.components {
		if c := &f.components[i]; c.known[0] != 1 || !c.knows(blockSize) {
			return false
		}
	}
	return f.components != nil
}

// knows reports that scans have given every bit of the AC coefficients among the first n.
func (c *component) knows(n int) bool {
	return !slices.ContainsFunc(c.known[1:n], func(known uint8) bool { return known != 1 })
}

// transform writes the samples of the block at column x and row y.
func (c *component) transform(b *block, x, y int) {
	stride := 8 * c.blocksAcross
	inverseDCT(c.samples.Bytes[8*(y*stride+x):], stride, b, &c.quant)
}
