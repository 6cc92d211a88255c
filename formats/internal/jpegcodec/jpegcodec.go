// Package jpegcodec decodes a JPEG stream (ITU-T T.81), in a file of its own or
// in a TIFF, to the very samples that libjpeg-turbo gives. Start at Decode.
//
// image/jpeg is not used because it refuses sound files: restarts in a scan of
// one channel, implied Huffman tables, most samplings, and CMYK with no Adobe marker.
package jpegcodec

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/arrayfs/arrayfs/formats/internal/raster"
	"github.com/arrayfs/arrayfs/internal/fault"
)

// A stream is markers, each 0xFF and a code. Most start a segment, whose first
// two bytes are its length, big-endian. Coded data follows a scan's segment,
// and has a zero after each 0xFF that is no marker.
const (
	StartOfImage = 0xD8
	EndOfImage   = 0xD9
	StartOfScan  = 0xDA

	huffmanTables, arithmeticTables = 0xC4, 0xCC
	firstRestart                    = 0xD0
	quantTables, restartInterval    = 0xDB, 0xDD
	jfifSegment, adobeSegment       = 0xE0, 0xEE

	// maxScans bounds the time: a scan of a few bytes can visit every block.
	maxScans = 500
)

// HasSegment reports whether a length and a body follow a marker.
func HasSegment(marker byte) bool {
	return marker > 1 && (marker < firstRestart || marker > EndOfImage)
}

// Colours says what a stream's container knows of its channels.
type Colours int

const (
	// InFile goes by the stream's markers, and inverts CMYK, as Photoshop writes and Pillow reads it.
	InFile Colours = iota
	// ByMarkers goes by the stream's markers.
	ByMarkers
	// NotYCbCr takes the channels as they are, unless the stream is JFIF.
	NotYCbCr
)

type decoder struct {
	frame
	want     raster.Picture
	quant    [4]*[blockSize]uint16
	dc, ac   [4]*huffman
	limits   conditioning
	interval int // between restarts, in units; 0 for none
	scans    int
	jfif     bool
	// transform is from Adobe's segment: 0 for none, else YCbCr or YCCK. It is -1 without one.
	transform int
}

// Decode fills dst with the rows of a stream, and returns how many bytes that
// took. The stream must be as wide as want, and may have fewer rows.
func Decode(dst, stream []byte, want raster.Picture, colours Colours) (int, error) {
	d := &decoder{want: want, transform: -1, limits: defaultConditioning}
	d.dc, d.ac = standardTables()
	defer d.release()
	if err := d.readSegments(stream); err != nil {
		return 0, err
	}
	if err := d.finish(); err != nil {
		return 0, err
	}
	d.writePixels(dst, colours)
	return d.Size(), nil
}

// nextMarker returns the first marker in b and what follows it, or 0 if there is none.
func nextMarker(b []byte) (marker byte, rest []byte) {
	for {
		i := bytes.IndexByte(b, 0xFF)
		if i < 0 || i+1 == len(b) {
			return 0, nil
		}
		if b = b[i+1:]; b[0] != 0 && b[0] != 0xFF {
			return b[0], b[1:]
		}
	}
}

func (d *decoder) readSegments(rest []byte) (err error) {
	for err == nil {
		var marker byte
		switch marker, rest = nextMarker(rest); {
		case marker == EndOfImage, marker == 0 && d.complete():
			return nil
		case marker != 0 && !HasSegment(marker):
			continue
		case len(rest) < 2 || int(binary.BigEndian.Uint16(rest)) > len(rest):
			return io.ErrUnexpectedEOF
		}
		end := max(int(binary.BigEndian.Uint16(rest)), 2)
		body := rest[2:end]
		if rest = rest[end:]; marker == StartOfScan {
			rest, err = d.readScan(body, rest)
		} else {
			err = d.readSegment(marker, body)
		}
	}
	return err
}

func (d *decoder) readSegment(marker byte, body []byte) (err error) {
	switch {
	case StartsFrame(marker):
		if d.components != nil {
			return errors.New("it has two frame headers")
		}
		if d.frame, err = parseFrame(marker, body); err == nil {
			err = d.Fits(d.want)
		}
		if err == nil {
			d.allocate()
		}
		return err
	case marker == huffmanTables:
		return d.readHuffmanTables(body)
	case marker == arithmeticTables:
		return d.limits.read(body)
	case marker == quantTables:
		return d.readQuantTables(body)
	case marker == restartInterval:
		if len(body) != 2 {
			return errors.New("its restart interval is not two bytes long")
		}
		d.interval = int(binary.BigEndian.Uint16(body))
	case d.scans > 0: // The colours are settled by then.
	case marker == jfifSegment && len(body) >= 14 && bytes.HasPrefix(body, []byte("JFIF\x00")):
		d.jfif = true
	case marker == adobeSegment && len(body) >= 12 && bytes.HasPrefix(body, []byte("Adobe")):
		d.transform = int(body[11])
	}
	return nil
}

// readQuantTables reads tables of a byte (16-bit values or not, and the number) and 64 values.
func (d *decoder) readQuantTables(body []byte) error {
	for len(body) > 0 {
		size, number := 1+min(int(body[0]>>4), 1), body[0]&15
		if body = body[1:]; int(number) >= len(d.quant) || len(body) < size*blockSize {
			return fmt.Errorf("quantisation table %d is malformed", number)
		}
		table := new([blockSize]uint16)
		for _, at := range zigzag[:blockSize] {
			for _, b := range body[:size] {
				table[at] = table[at]<<8 | uint16(b)
			}
			body = body[size:]
		}
		d.quant[number] = table
	}
	return nil
}

// finish turns the coefficients that the scans have gathered into samples.
func (d *decoder) finish() error {
	if d.components == nil {
		return errors.New("it has no frame header")
	}
	for i := range d.components {
		switch c := &d.components[i]; {
		case c.known[0] == 0:
			return fmt.Errorf("it has no scan of channel %d", i)
		case !c.knows(smoothedCoefficients):
			return fault.Unsupportedf("its progressive scans leave out coarse detail, which libjpeg guesses; save it again")
		case d.progressive:
			for y := range c.blocksDown {
				for x := range c.blocksAcross {
					c.transform(&c.blocks[y*c.blocksAcross+x], x, y)
				}
			}
		}
	}
	return nil
}
