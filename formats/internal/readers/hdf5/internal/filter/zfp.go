package filter

import (
	"encoding/binary"

	"github.com/arrayfs/arrayfs/internal/codec/zfp"
	"github.com/arrayfs/arrayfs/internal/fault"
)

// The parameters of zfp are a version and then the header of every chunk's stream.
func unzfp(f Filter, src []byte, out *output) ([]byte, error) {
	var stored []byte
	for i := 1; i < len(f.Params); i++ {
		stored = binary.LittleEndian.AppendUint32(stored, uint32(f.Params[i]))
	}
	if out.size == unknown || f.param(1)>>8 == 'z'<<16|'f'<<8|'p' {
		return nil, fault.Unsupportedf("zfp from a big-endian machine, or on top of another compressor, is not supported; rewrite the dataset with h5repack")
	}
	header, err := zfp.ReadHeader(stored)
	if err != nil {
		return nil, err
	}
	dst, err := out.take(out.size)
	if err != nil {
		return nil, err
	}
	return dst, header.Decode(dst, src)
}
