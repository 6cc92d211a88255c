package pnm

import (
	"bytes"
	"context"
	"math"
	"strconv"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/raster"
	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/tiles"
)

// PFM is the portable float map.
var PFM = &formats.Format{
	Name:       "pfm",
	Extensions: []string{".pfm"},
	Leaf:       true,
	Sniff:      sniffer("fF"),
	Open:       opener(readPFM),
}

// A PFM picture is the words "Pf" (gray) or "PF" (RGB), width, height and scale,
// the end of that line, and float32 rows from the bottom. They are little-endian
// if the scale is negative.
func readPFM(_ context.Context, env *formats.Env, src source.Source, at int64, words *raster.Words) (p picture, err error) {
	channels := map[string]int{"Pf": 1, "PF": 3}[string(words.Next())]
	if channels == 0 && at == 0 {
		return p, source.Unsupportedf(src, "not a PFM file")
	}
	p.Picture = raster.Picture{Width: words.Number(), Height: words.Number(), Channels: channels}
	scale, err := strconv.ParseFloat(string(words.Next()), 64)
	if err != nil || scale == 0 || math.IsNaN(scale) {
		return p, source.Damagedf(src, at+int64(words.At), "the header lacks the scale, whose sign gives the byte order")
	}
	p.Type = dtype.Float32.WithOrder(scale > 0)
	if rest := bytes.TrimLeft(words.Text[words.At:], " \t\r"); bytes.HasPrefix(rest, []byte("\n")) {
		words.At = len(words.Text) - len(rest)
	} // Else one white byte ends the header, as some writers have it.
	at += int64(words.At) + 1
	if _, err := raster.Stored(src, at, p.Type, p.Shape()); err != nil {
		return p, err
	}
	row := int64(p.RowSize())
	strides := []int64{-row, 4 * int64(channels), 4}
	data, err := tiles.Strided(env.Runtime, src, p.Type, p.Shape(), strides[:len(p.Shape())], at+int64(p.Height-1)*row)
	if err == nil {
		p.array, err = p.Array(data)
	}
	p.end = at + int64(p.Size())
	return p, err
}
