package filekind

import "bytes"

// ofAudio names the kinds that may follow ID3 tags.
func ofAudio(data []byte) string {
	data, tagged := skipTags(data)
	switch {
	case hasAt(data, 0, "fLaC"):
		return "flac"
	case hasFrames(data, adtsFrameSize):
		return "aac"
	case tagged || hasFrames(data, mp3FrameSize):
		return "mp3"
	}
	return "bin"
}

// skipTags returns what follows ID3v2 tags and their padding. A tag begins with
// "ID3", two bytes of version, flags, and its length in four bytes of 7 bits.
func skipTags(data []byte) (rest []byte, tagged bool) {
	const headerSize, footerFlag = 10, 0x10
	for len(data) >= headerSize && hasAt(data, 0, "ID3") && 2 <= data[3] && data[3] <= 4 {
		size := headerSize + (int(data[6])<<21 | int(data[7])<<14 | int(data[8])<<7 | int(data[9]))
		if data[5]&footerFlag != 0 {
			size += headerSize
		}
		data, tagged = bytes.TrimLeft(data[min(size, len(data)):], "\x00"), true
	}
	return data, tagged
}

// hasFrames reports whether data begins with frames that lead to each other.
// One header is too little, since packed numbers often begin as a frame does.
func hasFrames(data []byte, frameSize func(header []byte) int) bool {
	const enough, headerSize = 3, 7
	for seen := range enough {
		if len(data) < headerSize {
			return seen > 1 && len(data) == 0
		}
		size := frameSize(data)
		if size < headerSize || size > len(data) {
			return false
		}
		data = data[size:]
	}
	return true
}

// The bit rates of Layer III in kbit/s, and MPEG-1's sample rates (ISO 11172-3, 13818-3).
var (
	mpeg1BitRates = [16]int{0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320}
	mpeg2BitRates = [16]int{0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160}
	sampleRates   = [4]int{44100, 48000, 32000}
)

// mp3FrameSize returns the length of a Layer III frame, or 0 if h begins none.
func mp3FrameSize(h []byte) int {
	version, rate, padding := h[1]>>3&3, sampleRates[h[2]>>2&3], int(h[2]>>1&1)
	switch {
	case h[0] != 0xff || h[1]&0xe6 != 0xe2 || version == 1 || rate == 0:
		return 0
	case version == 3:
		return 144000*mpeg1BitRates[h[2]>>4]/rate + padding
	case version == 2:
		return 72000*mpeg2BitRates[h[2]>>4]/(rate/2) + padding
	}
	return 72000*mpeg2BitRates[h[2]>>4]/(rate/4) + padding
}

// adtsFrameSize returns the length of an AAC frame, or 0 if h begins none.
func adtsFrameSize(h []byte) int {
	const rates = 13
	if h[0] != 0xff || h[1]&0xf6 != 0xf0 || h[2]>>2&15 >= rates {
		return 0
	}
	return int(h[3]&3)<<11 | int(h[4])<<3 | int(h[5]>>5)
}
