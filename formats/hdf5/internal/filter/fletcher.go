package filter

import (
	"encoding/binary"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/codec"
)

const fletcherSize = 4

// The checksum follows the data. Before version 1.6.3, HDF5 wrote it with the
// bytes of each half swapped.
func checkFletcher32(_ Filter, src []byte, _ *output) ([]byte, error) {
	if n := len(src) - fletcherSize; n >= 0 {
		stored, sum := binary.LittleEndian.Uint32(src[n:]), codec.Fletcher32(src[:n])
		if stored == sum || stored == sum&0x00ff00ff<<8|sum>>8&0x00ff00ff {
			return src[:n], nil
		}
	}
	return nil, fault.Damagedf("it fails its fletcher32 checksum")
}
