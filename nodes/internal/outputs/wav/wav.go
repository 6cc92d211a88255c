// Package wav writes WAV files.
package wav

import (
	"encoding/binary"
	"math"

	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/nodes/internal/outputs"
)

// Output is data.wav. Past 4 GiB it is RF64 (EBU Tech 3306), whose ds64 chunk holds the sizes:
//
//	"RIFF" or "RF64" | size | "WAVE" | ds64, of RF64 | fmt | fact, of floats | data | a byte, if data is odd
var Output = &outputs.ForArray{Extension: "wav", Open: open}

const pcm, ieeeFloat = 1, 3

var encodings = map[string]uint16{"|u1": pcm, "<i2": pcm, "<i4": pcm, "<f4": ieeeFloat, "<f8": ieeeFloat}

var little = binary.LittleEndian

func open(a outputs.Array) (node.Node, error) {
	t, shape, items := a.Data.Type(), a.Data.Shape(), a.Data.Bytes()
	channels := int64(1)
	if len(shape) == 2 {
		channels = shape[1]
	}
	if len(shape) == 0 || len(shape) > 2 || channels == 0 || channels*int64(t.Size) > math.MaxUint16 {
		return nil, outputs.Refuse("WAV holds samples, or samples x channels, and not shape %v; put slice/ or reshape/ before the name", shape)
	}
	if _, ok := encodings[t.String()]; !ok {
		return nil, outputs.CannotHold("WAV", t, remedy(t))
	}
	rate := 1 / a.Data.Axes()[0].Size("s")
	if !(rate >= 1 && rate <= math.MaxInt32 && math.Abs(rate-math.Round(rate)) < 1e-6*rate) {
		return nil, outputs.Refuse("WAV needs a whole number of samples a second along the first axis; put one such as axes/t=62.5us,c/ before the name")
	}
	head := source.Bytes("WAV header", header(t, shape[0], channels, int64(math.Round(rate))))
	return node.NewFile(source.Concat(items.Name(), head, items, source.Zeros(items.Size()%2)), a.Origin), nil
}

// remedy names a view that keeps the loudness, which a cast of integers does not.
func remedy(t dtype.Type) string {
	switch {
	case t.Equal(dtype.Int8):
		return "pcm16/"
	case t.Kind == dtype.Int || t.Kind == dtype.Uint:
		return "div/N/, with the N that brings them within -1 to 1,"
	}
	return "as/float32/"
}

func header(t dtype.Type, samples, channels, rate int64) []byte {
	encoding, blockSize := encodings[t.String()], channels*int64(t.Size)
	format := little.AppendUint16(little.AppendUint16(nil, encoding), uint16(channels))
	format = appendSize(appendSize(format, rate), rate*blockSize)
	format = little.AppendUint16(little.AppendUint16(format, uint16(blockSize)), uint16(8*t.Size))
	chunks := appendChunk(nil, "fmt ", format)
	if encoding != pcm {
		chunks = appendChunk(appendChunk(nil, "fmt ", append(format, 0, 0)), "fact", appendSize(nil, samples))
	}
	dataSize := samples * blockSize
	magic, stated, riffSize := "RIFF", dataSize, int64(len("WAVE")+len(chunks)+8)+dataSize+dataSize%2
	if riffSize >= math.MaxUint32 {
		const ds64Size = 36
		magic, stated, riffSize = "RF64", math.MaxUint32, riffSize+ds64Size
		sizes := little.AppendUint64(little.AppendUint64(nil, uint64(riffSize)), uint64(dataSize))
		chunks = append(appendChunk(nil, "ds64", appendSize(little.AppendUint64(sizes, uint64(samples)), 0)), chunks...)
	}
	head := append(append(appendSize([]byte(magic), riffSize), "WAVE"...), chunks...)
	return appendSize(append(head, "data"...), stated)
}

// appendSize gives all ones for a size that 32 bits cannot hold.
func appendSize(dst []byte, size int64) []byte {
	return little.AppendUint32(dst, uint32(min(size, math.MaxUint32)))
}

func appendChunk(dst []byte, id string, data []byte) []byte {
	return append(appendSize(append(dst, id...), int64(len(data))), data...)
}
