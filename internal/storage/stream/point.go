package stream

import (
	"errors"
	"math"
	"sync"

	"github.com/klauspost/compress/zstd"
)

const (
	// minSpan is the least content between seek points.
	minSpan = blockSize
	// spanPerByte keeps an index near 1.4% of the content: each byte of a seek
	// point's state puts the next point this much further off.
	spanPerByte = 72
	// maxHistory is the longest window that a seek point carries, LZ4's.
	maxHistory = 64 << 10

	never = math.MaxInt64
)

var errState = errors.New("a saved seek point is corrupt")

// A point is a place at which a decoder can start.
type point struct {
	out int64 // offset in the content
	bit int64 // offset in the stream, in bits
	// state is what the framing needs to go on. It is empty between streams.
	state []byte
}

// due returns the least offset of the point after p.
func (p point) due() int64 { return p.out + max(minSpan, spanPerByte*int64(len(p.state))) }

// Windows are kept compressed, which buys more points for the same index.
var (
	windowPacker = sync.OnceValue(func() *zstd.Encoder {
		e, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(maxHistory), zstd.WithLowerEncoderMem(true))
		return e
	})
	windowUnpacker = sync.OnceValue(func() *zstd.Decoder {
		d, _ := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(2*maxHistory))
		return d
	})
)

func appendWindow(state, window []byte) []byte { return windowPacker().EncodeAll(window, state) }

func unpackWindow(packed []byte) ([]byte, error) {
	window, err := windowUnpacker().DecodeAll(packed, nil)
	if err != nil || len(window) > maxHistory {
		return nil, errState
	}
	return window, nil
}
