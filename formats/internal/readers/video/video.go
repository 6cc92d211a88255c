// Package video reads the first video stream of a clip as N x H x W x 3 bytes
// of RGB, through an installed ffmpeg. Frame i is the i-th that ffmpeg gives
// when it decodes the clip from its start, whatever the order of reads.
package video

import (
	"errors"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/ffmpeg"
	"github.com/arrayfs/arrayfs/internal/cache"
	"github.com/arrayfs/arrayfs/internal/dtype"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/source"
	"github.com/arrayfs/arrayfs/internal/value"
	"github.com/arrayfs/arrayfs/tiles"
)

func (c container) open(env *formats.Env, in formats.Input) (formats.Dataset, error) {
	src := in.File
	reel := &ffmpeg.Reel{Clip: ffmpeg.NewClip(src, c.demuxer), Cache: env.Cache, Owner: cache.NewOwner(), Coding: "video, through ffmpeg"}
	t, err := c.loadTimeline(env, reel)
	if errors.Is(err, errNoVideo) {
		return reel.Clip.Sound(env, ffmpeg.SoundOptions{Cut: c.cut(src)})
	}
	if err != nil {
		return nil, err
	}
	reel.PieceSize, reel.Origin, reel.Plans = int64(t.picture().Size()), t.keyBefore, t.plans
	reel.Length = int64(len(t.stamps)) * reel.PieceSize
	array := &formats.Array{
		Attrs: value.Object{}.With("fps", value.Float(t.Rate)),
		Info:  value.Object{}.With("codec", value.Text(t.Codec)),
	}
	frames, damage := source.Source(reel), t.damage
	if t.incomplete {
		damage = fault.Damagedf("%w; only the first %d frames can be read", damage, len(t.stamps))
		frames = reel.EndingIn(damage, reel.PieceSize)
	}
	if damage != nil {
		array.Warnings = []error{damage}
	}
	if array.Data, err = tiles.Plain(frames, dtype.Uint8, append([]int64{frames.Size() / reel.PieceSize}, t.picture().Shape()...)); err != nil {
		return nil, err
	}
	return array, nil
}

// cut returns the damage of a file that is shorter than it says.
func (c container) cut(src source.Source) error {
	if c.checkLength == nil {
		return nil
	}
	return c.checkLength(src)
}
