// Package webp reads a WebP picture or animation as an array.
package webp

import (
	"context"
	"encoding/binary"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/magics"
	"github.com/arrayfs/arrayfs/formats/internal/raster"
	"github.com/arrayfs/arrayfs/formats/internal/webpcodec"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// Format is WebP, lossless and lossy.
var Format = &formats.Format{
	Name:       "webp",
	Extensions: []string{".webp"},
	Leaf:       true,
	Sniff:      magics.Sniff("RIFF????WEBP"),
	Open:       open,
}

func open(ctx context.Context, env *formats.Env, in formats.Input) (formats.Dataset, error) {
	src := in.File
	head, err := source.Read(ctx, src, 0, webpcodec.HeaderSize)
	if err != nil {
		return nil, err
	}
	picture, err := webpcodec.Describe(head, source.NewReader(ctx, src))
	if err != nil {
		return nil, raster.Blame(src, "WebP header", err)
	}
	size := int64(binary.LittleEndian.Uint32(head[4:]))
	if err := source.CheckRange(src, 8, size); err != nil {
		return nil, err
	}
	if webpcodec.Animated(head) {
		return openAnimation(ctx, env, src, picture, 8+size)
	}
	return picture.Decoded(env, src, "WebP", func(dst, file []byte) error { return webpcodec.Decode(dst, file, picture.Channels) })
}
