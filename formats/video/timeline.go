package video

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"hash/crc32"
	"io"
	"math"
	"slices"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/ffmpeg"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/resources/cache"
	"github.com/arrayfs/arrayfs/internal/resources/scratch"
	"github.com/arrayfs/arrayfs/internal/storage/index"
)

// A timeline says which frames a clip has, and how to know each on sight.
type timeline struct {
	summary
	version ffmpeg.Version
	stamps  []int64 // of each frame, in ticks
	keys    []int64 // the frames at which decoding can start; the first is 0
	// sums has each frame's CRC-32C if the clip had to be decoded to count them.
	sums []uint32
	// damage is what that pass met, and incomplete is set if frames are missing after these.
	damage     error
	incomplete bool
}

type summary struct {
	Codec         string
	Width, Height int
	PixelFormat   string  // as shown, by ffmpeg's name
	Rate          float64 // in frames a second
	Tick          float64 // in seconds
	// Increasing is set if a timestamp tells which frame it is.
	Increasing bool
	// Indexed is set if the container can seek to a key frame, and not just near a time.
	Indexed bool
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

var errNoVideo = errors.New("no video stream")

// minIndexed is the size of a clip below which listing its packets again costs little.
const minIndexed = 32 << 20

// loadTimeline saves only what packets gave, and under ffmpeg's version, on which
// timestamps and rotation depend. Checksums of frames hold for one build on one machine.
func (c container) loadTimeline(ctx context.Context, env *formats.Env, stream *ffmpeg.Stream) (*timeline, error) {
	clip := stream.Clip
	version, err := clip.Version()
	if err != nil {
		return nil, err
	}
	var unsaved *timeline
	kind := index.Kind{Name: "video-libavformat-" + version.String(), Version: 2}
	if clip.Source().Size() < minIndexed {
		kind.MinSize = math.MaxInt64
	}
	saved, err := env.Indexes.Open(ctx, clip.Source(), kind, func(ctx context.Context) ([][]byte, error) {
		t, err := c.buildTimeline(ctx, stream, version)
		if err != nil {
			return nil, err
		}
		if t.sums != nil {
			unsaved = t
			return nil, errors.ErrUnsupported
		}
		head, err := json.Marshal(t.summary)
		return [][]byte{head, index.Bytes(t.stamps), index.Bytes(t.keys)}, err
	})
	if unsaved != nil {
		return unsaved, nil
	}
	if err != nil {
		return nil, err
	}
	sections, err := saved.Sections(ctx)
	if err != nil {
		return nil, err
	}
	t := &timeline{version: version}
	if len(sections) != 3 || json.Unmarshal(sections[0], &t.summary) != nil {
		return nil, index.Stale(clip.Source().Name())
	}
	t.stamps, t.keys = index.Slice[int64](sections[1]), index.Slice[int64](sections[2])
	return t, t.picture().Check(clip.Source())
}

// probe lists the packets. It replaces the stream's clip if ffmpeg needs an edited one.
func (c container) probe(ctx context.Context, stream *ffmpeg.Stream) (*probe, error) {
	cut := c.cut(ctx, stream.Clip.Source())
	if cut != nil && !errors.Is(cut, fault.ErrDamaged) {
		return nil, cut
	}
	if c.demuxer == "mov" && cut == nil {
		if p, err := probeMP4(ctx, stream.Clip.Source()); p != nil || err != nil {
			return p, err
		}
	}
	p, err := runProbe(ctx, stream.Clip)
	if err == nil && c.demuxer == "mpegts" && (p.Lost || !p.hasVideo()) {
		stream.Clip = stream.Clip.Edited(renumber)
		p, err = runProbe(ctx, stream.Clip)
	}
	if err == nil && cut != nil {
		p.Damage, p.Lost = cut, true
	}
	return p, err
}

func (c container) buildTimeline(ctx context.Context, stream *ffmpeg.Stream, version ffmpeg.Version) (*timeline, error) {
	original := stream.Clip
	p, err := c.probe(ctx, stream)
	if err != nil {
		return nil, err
	}
	if !p.hasVideo() {
		return nil, errNoVideo
	}
	defer func() { stream.Clip = original }() // Checksums vouch for later reads, which so need no copy.
	t := &timeline{version: version, keys: []int64{0}, summary: summary{Codec: p.fields["codec_name"], Tick: p.number("time_base"), Indexed: c.indexed}}
	if err := t.describe(ctx, stream.Clip, p); err != nil {
		return nil, err
	}
	if t.Indexed {
		t.stamps = p.stamps()
	}
	if t.stamps == nil {
		if err := t.count(ctx, stream, p); err != nil {
			return nil, err
		}
	}
	if t.Rate, t.Increasing = p.rate(t.stamps), increasing(t.stamps); t.Increasing {
		t.keys = p.keys(t.stamps)
	}
	return t, nil
}

// count decodes the whole clip, up to the first damage.
func (t *timeline) count(ctx context.Context, stream *ffmpeg.Stream, p *probe) error {
	c := anyError
	if len(p.packets) == 0 || !p.packets[0].key {
		c = noCheck // A recording that starts between key frames gives errors until the first.
	}
	report, err := t.decodeAll(ctx, stream, c)
	if report.Stopped && needsRecheck.MatchString(report.Damage.Error()) {
		report, err = t.decodeAll(ctx, stream, concealedFrame)
	}
	if err != nil {
		return err
	}
	if p.Lost || p.Stopped {
		t.dropAfterGap(p.packets)
	}
	t.damage, t.incomplete = cmp.Or(p.Damage, report.Damage), p.Lost || p.Stopped || report.Lost || report.Stopped
	if len(t.stamps) == 0 {
		return cmp.Or(t.damage, fault.Unsupportedf("%s: its video stream has no frames", stream.Name()))
	}
	return nil
}

func (t *timeline) decodeAll(ctx context.Context, stream *ffmpeg.Stream, c check) (ffmpeg.Report, error) {
	t.stamps, t.sums = nil, nil
	stream.Owner, stream.PieceSize = cache.NewOwner(), int64(t.picture().Size())
	command := t.command(c, "null")
	command.Threads = cmp.Or(command.Threads, 2) // Where an error stops ffmpeg depends on it.
	report, err := stream.Clip.Run(ctx, command, func(process *ffmpeg.Process) error {
		spare := scratch.New(t.picture().Size())
		defer spare.Release()
		for frame := spare.Bytes; len(t.stamps) < maxFrames; {
			stamp, err := readStamp(process.Notes)
			if err == nil {
				_, err = io.ReadFull(process.Out, frame)
			}
			if err == nil {
				err = stream.Keep(ctx, int64(len(t.stamps)), frame)
			}
			if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
				return nil
			} else if err != nil {
				return err
			}
			t.stamps, t.sums = append(t.stamps, stamp), append(t.sums, crc32.Checksum(frame, castagnoli))
		}
		return tooLong(stream.Clip.Source())
	})
	if errors.Is(err, fault.ErrDamaged) {
		return ffmpeg.Report{Damage: err, Stopped: true}, nil
	}
	return report, err
}

// dropAfterGap leaves out the frames of a cut clip that its last, perhaps partial,
// packet or a lost one may have a part in. None is shown before it is decoded.
func (t *timeline) dropAfterGap(packets []packet) {
	if len(packets) == 0 || packets[len(packets)-1].dts == noStamp {
		return
	}
	last := packets[len(packets)-1].dts
	if n := slices.IndexFunc(t.stamps, func(stamp int64) bool { return stamp >= last }); n >= 0 && increasing(t.stamps) {
		t.stamps, t.sums = t.stamps[:n], t.sums[:n]
	}
}

func (t *timeline) keyBefore(frame int64) int64 {
	i, exact := slices.BinarySearch(t.keys, frame)
	if exact {
		return frame
	}
	return t.keys[i-1]
}
