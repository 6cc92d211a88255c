// Package jpeg reads a JPEG picture as an array.
package jpeg

import (
	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/jpegcodec"
	"github.com/arrayfs/arrayfs/formats/internal/magics"
	"github.com/arrayfs/arrayfs/formats/internal/raster"
	"github.com/arrayfs/arrayfs/internal/source"
)

// Format is baseline and progressive JPEG.
var Format = &formats.Format{
	Name:       "jpeg",
	Extensions: []string{".jpg", ".jpeg", ".jpe", ".jfif"},
	Leaf:       true,
	Sniff:      magics.Sniff("\xff\xd8\xff"),
	Open:       open,
}

// maxPixelsPerByte follows from each block of 8 x 8 pixels taking a bit or more.
const maxPixelsPerByte = 8 * 8 * 8

func open(env *formats.Env, in formats.Input) (formats.Dataset, error) {
	src := in.File
	picture, err := jpegcodec.Describe(source.NewReader(src))
	if err != nil {
		return nil, raster.Blame(src, "JPEG header", err)
	}
	if int64(picture.Width)*int64(picture.Height)/maxPixelsPerByte > src.Size() {
		return nil, raster.TooShort(src, picture)
	}
	return picture.Decoded(env, src, "JPEG", jpegcodec.Decode)
}
