package pnm

import (
	"math"
	"strconv"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/raster"
	"github.com/arrayfs/arrayfs/internal/dtype"
	"github.com/arrayfs/arrayfs/internal/source"
	"github.com/arrayfs/arrayfs/tiles"
)

// PFM is the portable float map.
var PFM = &formats.Format{
	Name:       "pfm",
	Extensions: []string{".pfm"},
	Leaf:       true,
	Sniff:      sniffer("fF"),
	Open:       openPFM,
}

// A PFM file is the words "Pf" (gray) or "PF" (RGB), width, height and scale,
// one white byte, and float32 rows from the bottom. They are little-endian if
// the scale is negative.
func openPFM(env *formats.Env, in formats.Input) (formats.Dataset, error) {
	src := in.File
	words, err := raster.HeaderWords(src)
	if err != nil {
		return nil, err
	}
	channels := map[string]int{"Pf": 1, "PF": 3}[string(words.Next())]
	if channels == 0 {
		return nil, source.Unsupportedf(src, "not a PFM file")
	}
	p := raster.Picture{Width: words.Number(), Height: words.Number(), Channels: channels}
	scale, err := strconv.ParseFloat(string(words.Next()), 64)
	if err != nil || scale == 0 || math.IsNaN(scale) {
		return nil, source.Damagedf(src, int64(words.At), "the header lacks the scale, whose sign gives the byte order")
	}
	p.Type = dtype.Float32.WithOrder(scale > 0)
	at := words.DataAt(src, int64(p.Size()))
	if _, err := raster.Stored(src, at, p.Type, p.Shape()); err != nil {
		return nil, err
	}
	row := int64(p.RowSize())
	strides := []int64{-row, 4 * int64(channels), 4}
	data, err := tiles.Strided(env.Cache, src, p.Type, p.Shape(), strides[:len(p.Shape())], at+int64(p.Height-1)*row)
	if err != nil {
		return nil, err
	}
	return p.Array(data)
}
