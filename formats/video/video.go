// Package video reads the first video stream of a clip as an array of frames,
// through an installed ffmpeg. Frame i is the i-th that ffmpeg gives
// when it decodes the clip from its start, whatever the order of reads.
package video

import (
	"context"
	"errors"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/ffmpeg"
	"github.com/arrayfs/arrayfs/internal/data/value"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/resources/cache"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/tiles"
)

func (c container) open(ctx context.Context, env *formats.Env, in formats.Input) (formats.Dataset, error) {
	src := in.File
	stream := &ffmpeg.Stream{Clip: ffmpeg.NewClip(env.Runtime, src, c.demuxer), Owner: cache.NewOwner(), Coding: "video, through ffmpeg"}
	t, err := c.loadTimeline(ctx, env, stream)
	if errors.Is(err, errNoVideo) {
		return c.sound(ctx, env, stream.Clip)
	}
	if err != nil {
		return nil, err
	}
	stream.PieceSize, stream.Origin, stream.Plans = int64(t.picture().Size()), t.keyBefore, t.plans
	stream.Length = int64(len(t.stamps)) * stream.PieceSize
	array := &formats.Array{
		Info: value.Object{}.With("codec", value.Text(t.Codec)),
	}
	frames, damage := source.Source(stream), t.damage
	if t.incomplete {
		damage = fault.Damagedf("%w; only the first %d frames can be read", damage, len(t.stamps))
		frames = ffmpeg.EndingIn(stream, damage, stream.PieceSize)
	}
	if damage != nil {
		array.Warnings = []error{damage}
	}
	if array.Data, err = tiles.Plain(frames, t.picture().Type, append([]int64{frames.Size() / stream.PieceSize}, t.picture().Shape()...)); err != nil {
		return nil, err
	}
	array.Data = array.Data.WithAttr("fps", value.Float(t.Rate)).WithAxes(t.axes()...)
	array.Sound = c.soundTrack(env, stream.Clip)
	array.Times = func() (*tiles.Array, error) { return t.times(src.Name(), damage) }
	return array, nil
}

// cut returns the damage of a file that is shorter than it says, or why it cannot be read.
func (c container) cut(ctx context.Context, src source.Source) error {
	if c.check == nil {
		return nil
	}
	return c.check(ctx, src)
}
