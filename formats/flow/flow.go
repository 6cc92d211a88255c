// Package flow reads the float32 maps of optical flow and stereo datasets:
// Middlebury's .flo, Sintel's .dpt and Freiburg's .float3. All are served as stored.
package flow

import (
	"context"
	"encoding/binary"
	"path"
	"slices"
	"strings"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/magics"
	"github.com/arrayfs/arrayfs/formats/internal/raster"
	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// Flo is the Middlebury flow file, and the Sintel depth file that shares its header.
var Flo = &formats.Format{
	Name:       "flo",
	Extensions: []string{".flo", ".dpt"},
	Leaf:       true,
	Sniff:      magics.Sniff(floMagic),
	Open:       openFlo,
}

// Float3 is the float file of the Freiburg datasets.
var Float3 = &formats.Format{
	Name:       "float3",
	Extensions: []string{".float3"},
	Leaf:       true,
	Sniff:      magics.Sniff("float\n?\n", "float\r\n?\r\n"),
	Open:       openFloat3,
}

// A .flo file is little-endian:
//
//	offset  size  field
//	0       4     "PIEH"
//	4       4     width
//	8       4     height
//	12            float32 u and v of each pixel, from the top row; in a .dpt, its depth
const floMagic, floHeaderSize = "PIEH", 12

func openFlo(ctx context.Context, _ *formats.Env, in formats.Input) (formats.Dataset, error) {
	head, err := source.Read(ctx, in.File, 0, floHeaderSize)
	if err != nil {
		return nil, err
	}
	if string(head[:4]) != floMagic {
		return nil, source.Unsupportedf(in.File, "not a .flo file")
	}
	p := raster.Picture{
		Width:    int(int32(binary.LittleEndian.Uint32(head[4:]))),
		Height:   int(int32(binary.LittleEndian.Uint32(head[8:]))),
		Channels: 2,
		Type:     dtype.Float32,
	}
	// Only the length tells depth from flow, and only the name from flow that is cut in half.
	ext, stored := strings.ToLower(path.Ext(in.Base)), in.File.Size()-floHeaderSize
	switch flow := int64(p.Size()); {
	case stored == flow || ext == ".flo":
	case stored == flow/2 || ext == ".dpt":
		p.Channels = 1
	case ext == ".cam":
		return nil, source.Unsupportedf(in.File, "Sintel's camera matrices are not read")
	}
	data, err := raster.Stored(in.File, floHeaderSize, p.Type, p.Shape())
	if err != nil {
		return nil, err
	}
	return p.Array(data)
}

// A .float3 file is lines of text (the word "float", the rank, and each size
// from the fastest axis to the slowest) and then little-endian float32.
const maxRank = 9

func openFloat3(ctx context.Context, _ *formats.Env, in formats.Input) (formats.Dataset, error) {
	src := in.File
	words, err := raster.HeaderWords(ctx, src)
	if err != nil {
		return nil, err
	}
	if string(words.Next()) != "float" {
		return nil, source.Unsupportedf(src, "not a .float3 file")
	}
	rank := words.Number()
	if rank < 1 || rank > maxRank {
		return nil, source.Damagedf(src, int64(words.At), "the rank is not from 1 to %d", maxRank)
	}
	shape := make([]int64, rank)
	for i := range slices.Backward(shape) {
		shape[i] = int64(words.Number())
	}
	at := int64(words.At) + 1
	if words.Text[len("float")] == '\r' {
		at++
	}
	data, err := raster.Stored(src, at, dtype.Float32, shape)
	if err != nil {
		return nil, err
	}
	return &formats.Array{Data: data}, nil
}
