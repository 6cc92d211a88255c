package audio

import (
	"bytes"
	"encoding/binary"
)

// A frame (ISO/IEC 11172-3 and 13818-3) starts with:
//
//	bits  field
//	11    all set
//	2     version: 3 is MPEG-1, 2 halves its sample rates, and 0 halves them again
//	2, 1  layer (1 is III, 2 is II, 3 is I); no CRC follows
//	4, 2  codes for the bit rate and the sample rate
//	1, 1  the frame has one more slot; private
//	2     3 for mono
const frameHeadSize, maxFrameSize = 4, 2881

var (
	sampleRates = [4]int{44100, 48000, 32000}
	// bitRates are in kbit/s, by the code of the layer: for MPEG-1, and for the lower sample rates.
	bitRates = [4][2][16]int{
		1: {{0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320}, lowRates},
		2: {{0, 32, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384}, lowRates},
		3: {
			{0, 32, 64, 96, 128, 160, 192, 224, 256, 288, 320, 352, 384, 416, 448},
			{0, 32, 48, 56, 64, 80, 96, 112, 128, 144, 160, 176, 192, 224, 256},
		},
	}
	lowRates = [16]int{0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160}
)

// A coding is what all frames of one stream share.
type coding struct {
	layer, rate int
	mono        bool
}

// parseFrame describes the frame that data starts with. Its size is 0 if there is none.
func parseFrame(data []byte) (c coding, size int) {
	if len(data) < frameHeadSize || data[0] != 0xff || data[1]&0xe0 != 0xe0 {
		return c, 0
	}
	version, layer, low := data[1]>>3&3, data[1]>>1&3, 0
	c = coding{4 - int(layer), sampleRates[data[2]>>2&3], data[3]>>6 == 3}
	if version != 3 {
		c.rate, low = c.rate>>(2-version/2), 1
	}
	bitRate := 1000 * bitRates[layer][low][data[2]>>4]
	if version == 1 || c.rate == 0 || bitRate == 0 {
		return c, 0
	}
	samples, slot := 1152, 1
	switch c.layer {
	case 1:
		samples, slot = 384, 4
	case 3:
		samples >>= low
	}
	return c, (samples/8/slot*bitRate/c.rate + int(data[2]>>1&1)) * slot
}

// countFrames follows frames of one coding from the start of data, up to most
// of them. It also reports whether they fill data to its last byte.
func countFrames(data []byte, most int) (n int, fill bool) {
	first, _ := parseFrame(data)
	for ; n < most; n++ {
		c, size := parseFrame(data)
		if size == 0 || c != first {
			break
		}
		fill, data = size == len(data), data[min(size, len(data)):]
	}
	return n, fill
}

// findFrames returns where the first frames in data start, or -1. Other data can
// look like one frame, so it takes three, or all up to the end.
func findFrames(data []byte) int {
	for at := range data {
		if n, fill := countFrames(data[at:], 3); n == 3 || fill {
			return at
		}
	}
	return -1
}

// declaredFrames reads the header that encoders put in place of the first frame's
// audio, after the side information: "Xing" or "Info", flags (4), and the frames
// that follow (4) if the lowest flag is set. It gives 0 for no count.
func declaredFrames(c coding, frame []byte) (frames int64, ok bool) {
	at := frameHeadSize + 17
	switch mpeg1 := c.rate >= 32000; {
	case mpeg1 && !c.mono:
		at = frameHeadSize + 32
	case !mpeg1 && c.mono:
		at = frameHeadSize + 9
	}
	if c.layer != 3 || len(frame) < at+12 || !bytes.HasPrefix(frame[at:], []byte("Xing")) && !bytes.HasPrefix(frame[at:], []byte("Info")) {
		return 0, false
	}
	return int64(binary.BigEndian.Uint32(frame[at+8:])) * int64(frame[at+7]&1), true
}
