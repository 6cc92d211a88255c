// Package raw reads frames from a file that does not describe itself, as
// Env.Raw lays them out. Nothing is ever recognised as raw.
package raw

import (
	"context"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/frames"
	"github.com/arrayfs/arrayfs/internal/data/pyliteral"
	"github.com/arrayfs/arrayfs/internal/fault"
)

// Format is headerless frames.
var Format = &formats.Format{Name: "raw", Open: open}

// maxGap keeps sums of headers and footers from overflowing.
const maxGap = 1 << 56

func open(_ context.Context, env *formats.Env, in formats.Input) (formats.Dataset, error) {
	layout := env.Raw
	if layout.Type.Size == 0 || len(layout.Shape) == 0 {
		return nil, fault.Usagef("--format raw needs --raw-dtype and --sig-shape, such as --raw-dtype '>u2' --sig-shape 256,256")
	}
	for _, gap := range []int64{layout.FileHeader, layout.FrameHeader, layout.FrameFooter} {
		if gap < 0 || gap > maxGap {
			return nil, fault.Usagef("--file-header, --frame-header and --frame-footer count bytes to skip, which cannot be %d", gap)
		}
	}
	set, err := frames.New(in.File, layout.Type, layout.Shape...)
	if err != nil {
		return nil, fault.Usagef("--sig-shape %s: each length must be at least 1, and a frame below 1 EiB", pyliteral.Tuple(layout.Shape))
	}
	set.AddAll(in.File, layout.FileHeader, layout.FrameHeader, layout.FrameFooter)
	if set.Count() == 0 {
		return nil, fault.Damagedf("%s: its %d bytes do not hold one frame of %d; check --raw-dtype, --sig-shape and the bytes to skip",
			in.Name(), in.File.Size(), set.FrameSize())
	}
	return set.Array(env.Runtime, frames.Scan{}, nil)
}
