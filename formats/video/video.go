// Package video reads the first video stream of a clip as N x H x W x 3 bytes
// of RGB, through an installed ffmpeg. Frame i is the i-th that ffmpeg gives
// when it decodes the clip from its start, whatever the order of reads.
package video

import (
	"bytes"
	"errors"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/audio"
	"github.com/arrayfs/arrayfs/formats/internal/ffmpeg"
	"github.com/arrayfs/arrayfs/formats/internal/raster"
	"github.com/arrayfs/arrayfs/internal/cache"
	"github.com/arrayfs/arrayfs/internal/dtype"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/value"
	"github.com/arrayfs/arrayfs/tiles"
)

// The containers.
var (
	MP4      = container("mp4", "mov", sniffMP4, ".mp4", ".mov", ".m4v", ".m4a", ".3gp")
	Matroska = container("mkv", "matroska", raster.Magic("\x1a\x45\xdf\xa3"), ".mkv", ".webm", ".mka")
	AVI      = container("avi", "avi", raster.Magic("RIFF????AVI "), ".avi")
	MPEG     = container("mpeg", "mpeg", sniffProgram, ".mpg", ".mpeg", ".vob")
	MPEGTS   = container("mpegts", "mpegts", sniffTransport, ".ts", ".mts", ".m2ts")
)

func container(name, demuxer string, sniff func(formats.Input, []byte) formats.Match, extensions ...string) *formats.Format {
	return &formats.Format{
		Name:       name,
		Extensions: extensions,
		Leaf:       true,
		Sniff:      sniff,
		Open: func(env *formats.Env, in formats.Input) (formats.Dataset, error) {
			return open(env, ffmpeg.NewClip(in.File, demuxer), demuxer)
		},
	}
}

func sniffMP4(_ formats.Input, head []byte) formats.Match {
	if len(head) < 8 {
		return formats.No
	}
	switch string(head[4:8]) {
	case "ftyp", "moov":
		return formats.Likely
	case "mdat", "wide", "free", "skip": // Old QuickTime files start with any box.
		return formats.IfNamed
	}
	return formats.No
}

func sniffProgram(_ formats.Input, head []byte) formats.Match {
	if bytes.HasPrefix(head, []byte("\x00\x00\x01\xba")) {
		return formats.Likely
	}
	return formats.No
}

// sniffTransport looks for packets of 188 bytes that start with 0x47. Cameras
// put 4 more bytes before each. Plain data can look like that too.
func sniffTransport(_ formats.Input, head []byte) formats.Match {
	for _, lead := range []int{0, 4} {
		at := lead
		for at < len(head) && head[at] == 0x47 {
			at += lead + 188
		}
		switch {
		case at < len(head) || len(head) < 3*188:
		case bytes.Contains(head, []byte("\x00\x00\x01\xe0")): // A packet of video starts.
			return formats.Likely
		default:
			return formats.IfNamed
		}
	}
	return formats.No
}

func open(env *formats.Env, clip *ffmpeg.Clip, demuxer string) (formats.Dataset, error) {
	t, err := loadTimeline(env, clip, demuxer)
	if errors.Is(err, errNoVideo) {
		return audio.Decode(env, clip)
	}
	if err != nil {
		return nil, err
	}
	frameSize, frames := int64(t.picture().Size()), int64(len(t.stamps))
	reel := &ffmpeg.Reel{
		Clip: clip, Cache: env.Cache, Owner: cache.NewOwner(), Coding: "video, through ffmpeg",
		Length: frames * frameSize, PieceSize: frameSize, Origin: t.keyBefore, Plans: t.plans,
	}
	data, err := tiles.Plain(reel, dtype.Uint8, append([]int64{frames}, t.picture().Shape()...))
	if err != nil {
		return nil, err
	}
	array := &formats.Array{
		Data:  data,
		Attrs: value.Object{}.With("fps", value.Float(t.Rate)),
		Info:  value.Object{}.With("codec", value.Text(t.Codec)),
	}
	if t.Damage != "" {
		array.Warnings = []error{fault.Damagedf("%s: %s; only %d frames are shown", clip.Source().Name(), t.Damage, frames)}
	}
	return array, nil
}
