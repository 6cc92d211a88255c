// Package audio reads lossy audio as samples x channels of float32, through an
// installed ffmpeg.
package audio

import (
	"bufio"
	"errors"
	"io"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/ffmpeg"
	"github.com/arrayfs/arrayfs/formats/internal/id3"
	"github.com/arrayfs/arrayfs/internal/source"
)

// MP3 is MPEG audio of layers II and III.
var MP3 = &formats.Format{
	Name:       "mp3",
	Extensions: []string{".mp3", ".mp2"},
	Leaf:       true,
	Sniff:      sniffMP3,
	Open:       openMP3,
}

// A frame (ISO/IEC 11172-3 and 13818-3) starts with:
//
//	bits  field
//	11    all set
//	2     version: 3 is MPEG-1, 2 halves its sample rates, and 0 halves them again
//	2, 1  layer (1 is III, 2 is II); no CRC follows
//	4, 2  codes for the bit rate and the sample rate
//	1     the frame has one more byte
const frameHeadSize = 4

var (
	sampleRates = [4]int{44100, 48000, 32000}
	// These are in kbit/s.
	layer2Rates = [16]int{0, 32, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384}
	layer3Rates = [16]int{0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320}
	lowRates    = [16]int{0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160}
)

// frameSize returns the length of the frame that head starts, or 0 if it starts none.
func frameSize(head []byte) int {
	if len(head) < frameHeadSize || head[0] != 0xff || head[1]&0xe0 != 0xe0 {
		return 0
	}
	version, layer, rate := head[1]>>3&3, head[1]>>1&3, sampleRates[head[2]>>2&3]
	bitRates, samples := &layer3Rates, 1152
	switch {
	case version == 1 || layer == 0 || layer == 3 || rate == 0:
		return 0
	case version != 3:
		bitRates, rate, samples = &lowRates, rate>>(2-version/2), 576*int(layer)
	case layer == 2:
		bitRates = &layer2Rates
	}
	if size := samples / 8 * 1000 * bitRates[head[2]>>4] / rate; size > 0 {
		return size + int(head[2]>>1&1)
	}
	return 0
}

// sniffMP3 takes a tag or a frame. One frame is little to go by, so it looks for two more.
func sniffMP3(_ formats.Input, head []byte) formats.Match {
	if id3.Size(head) > 0 && head[3] >= 2 && head[3] <= 4 {
		return formats.Likely
	}
	frames := 0
	for rest := head; frameSize(rest) > 0; frames++ {
		rest = rest[min(frameSize(rest), len(rest)):]
	}
	switch {
	case frames >= 3:
		return formats.Likely
	case frames > 0:
		return formats.IfNamed
	}
	return formats.No
}

func openMP3(env *formats.Env, in formats.Input) (formats.Dataset, error) {
	src := in.File
	at, size, err := lastFrame(src)
	if err != nil {
		return nil, err
	}
	cut := source.CheckRange(src, at, size)
	if cut != nil { // ffmpeg would make samples of the part that is there.
		src = source.Section(src, 0, at)
	}
	return ffmpeg.NewClip(src, "mp3").Sound(env, ffmpeg.SoundOptions{Cut: cut})
}

// lastFrame follows the frames for as long as each is followed by another.
func lastFrame(src source.Source) (at, size int64, err error) {
	r := bufio.NewReaderSize(source.NewReader(src), 64<<10)
	head, err := r.Peek(id3.HeadSize)
	for size = id3.Size(head); err == nil; at, size = at+size, int64(frameSize(head)) {
		if _, err = r.Discard(int(size)); err == nil {
			head, err = r.Peek(frameHeadSize)
		}
		if err != nil || frameSize(head) == 0 {
			break
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return at, size, err
}
