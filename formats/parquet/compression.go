package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/andybalholm/brotli"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/codec"
)

const uncompressed = 0

// A compression fills dst exactly or fails.
type compression struct {
	decode func(dst, src []byte) error
	// ratio is more than one stored byte can expand to.
	ratio int64
}

// compressions is keyed by CompressionCodec. It lacks only LZO.
var compressions = map[int64]compression{
	1: {codec.Snappy, 32},
	2: {codec.Gzip, 1040},
	4: {decodeBrotli, 1 << 22},
	5: {decodeHadoopLZ4, 256},
	6: {codec.Zstd, 1 << 16},
	7: {codec.LZ4Block, 256},
}

// checkRatio refuses an unknown codec, and a plain size that so few stored bytes cannot hold.
func checkRatio(id, stored, plain int64) error {
	c, known := compressions[id]
	switch {
	case !known:
		return fault.Unsupportedf("compression codec %d is LZO or unknown; write the file with snappy or zstd", id)
	case plain < 0 || plain > c.ratio*stored:
		return fmt.Errorf("%d stored bytes cannot hold %d", stored, plain)
	}
	return nil
}

func decodeBrotli(dst, src []byte) error {
	stream := brotli.NewReader(bytes.NewReader(src))
	if _, err := io.ReadFull(stream, dst); err != nil {
		return fmt.Errorf("brotli: %w", err)
	}
	if _, err := io.ReadFull(stream, make([]byte, 1)); !errors.Is(err, io.EOF) {
		return errors.New("brotli: the stream does not end where it should")
	}
	return nil
}

// decodeHadoopLZ4 reads blocks that each follow their plain and stored lengths,
// big-endian. Old versions of Arrow wrote one bare block under the same name.
func decodeHadoopLZ4(dst, src []byte) error {
	out, in := dst, src
	for len(in) >= 8 {
		plainSize, storedSize := int(binary.BigEndian.Uint32(in)), int(binary.BigEndian.Uint32(in[4:]))
		if plainSize > len(out) || storedSize > len(in)-8 || codec.LZ4Block(out[:plainSize], in[8:][:storedSize]) != nil {
			break
		}
		out, in = out[plainSize:], in[8+storedSize:]
	}
	if len(out) == 0 && len(in) == 0 {
		return nil
	}
	return codec.LZ4Block(dst, src)
}
