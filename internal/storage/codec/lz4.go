package codec

import "github.com/pierrec/lz4/v4"

// LZ4Block decodes one raw LZ4 block, which has no frame and no length.
func LZ4Block(dst, src []byte) error {
	out, in := lz4Fast(dst, src)
	if err := lz4WithDict(dst[out:], src[in:], dst[:out]); err != nil {
		// Starting over gives the cause in terms of the whole block.
		return lz4WithDict(dst, src, nil)
	}
	return nil
}

func lz4WithDict(dst, src, dict []byte) error {
	n, err := lz4.UncompressBlockWithDict(src, dst[:len(dst):len(dst)], dict)
	if err != nil {
		return corrupt("lz4", err)
	}
	return checkLength("lz4", n, len(dst))
}
