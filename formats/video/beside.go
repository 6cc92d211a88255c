package video

import (
	"context"
	"encoding/binary"
	"errors"
	"math"
	"slices"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/ffmpeg"
	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/resources/lazy"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/tiles"
)

// sound returns the clip's first audio stream, or all that it has if it has no video.
func (c container) sound(ctx context.Context, env *formats.Env, clip *ffmpeg.Clip) (*formats.Array, error) {
	cut := c.cut(ctx, clip.Source())
	if cut != nil && !errors.Is(cut, fault.ErrDamaged) {
		return nil, cut
	}
	return ffmpeg.Sound(ctx, env, ffmpeg.Part{Clip: clip, Cut: cut, Checksums: true})
}

// soundTrack implements formats.Array.Sound.
func (c container) soundTrack(env *formats.Env, clip *ffmpeg.Clip) func(context.Context) (*formats.Array, error) {
	var track lazy.Value[*formats.Array]
	return func(ctx context.Context) (*formats.Array, error) {
		sound, err := track.Get(ctx, func(ctx context.Context) (*formats.Array, error) { return c.sound(ctx, env, clip) })
		if errors.Is(err, ffmpeg.ErrNoAudio) {
			return nil, fault.Missingf("%s: audio/: the video has no sound track", clip.Source().Name())
		}
		return sound, err
	}
}

// times returns the second at which each frame is shown. damage is why frames are missing after these.
func (t *timeline) times(name string, damage error) (*tiles.Array, error) {
	if t.Tick == 0 || slices.Contains(t.stamps, noStamp) {
		return nil, fault.Missingf("%s: times.npy: not every frame has a timestamp", name)
	}
	data := make([]byte, 0, 8*len(t.stamps))
	for _, stamp := range t.stamps {
		data = binary.LittleEndian.AppendUint64(data, math.Float64bits(float64(stamp)*t.Tick))
	}
	seconds := source.Bytes(name, data)
	if t.incomplete {
		seconds = ffmpeg.EndingIn(seconds, damage, 8)
	}
	return tiles.Plain(seconds, dtype.Float64, []int64{seconds.Size() / 8})
}
