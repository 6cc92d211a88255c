package filter

import (
	"encoding/binary"
	"slices"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/codec/zfp"
)

// The parameters of zfp are a version and then the header of every chunk's
// stream. Both they and the items are in the byte order of the writer's machine.
func unzfp(f Filter, src []byte, out *output) ([]byte, error) {
	big := f.param(1)>>8 == 'z'<<16|'f'<<8|'p'
	var order binary.AppendByteOrder = binary.LittleEndian
	if big {
		order = binary.BigEndian
	}
	var stored []byte
	for i := 1; i < len(f.Params); i++ {
		stored = order.AppendUint32(stored, uint32(f.Params[i]))
	}
	if out.size == unknown {
		return nil, fault.Unsupportedf("zfp on top of another compressor is not supported; rewrite the dataset with h5repack")
	}
	header, err := zfp.ReadHeader(stored)
	if err != nil {
		return nil, err
	}
	dst, err := out.take(out.size)
	if err != nil {
		return nil, err
	}
	if err = header.Decode(dst, src); big {
		for item := range slices.Chunk(dst, header.ItemSize()) {
			slices.Reverse(item)
		}
	}
	return dst, err
}
