package video

import (
	"cmp"
	"encoding/json"
	"errors"
	"hash/crc32"
	"io"
	"math"
	"slices"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/ffmpeg"
	"github.com/arrayfs/arrayfs/formats/internal/raster"
	"github.com/arrayfs/arrayfs/internal/cache"
	"github.com/arrayfs/arrayfs/internal/dtype"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/index"
	"github.com/arrayfs/arrayfs/internal/scratch"
)

// A timeline says which frames a clip has, and how to know each on sight.
type timeline struct {
	summary
	stamps []int64 // of each frame, in ticks
	keys   []int64 // the frames at which decoding can start; the first is 0
	// sums has each frame's CRC-32C if the clip had to be decoded to count them.
	sums []uint32
	// damage is what that pass met, and incomplete is set if frames are missing after these.
	damage     error
	incomplete bool
}

type summary struct {
	Codec         string
	Width, Height int
	Rate          float64 // in frames a second
	Tick          float64 // in seconds
	// Increasing is set if a timestamp tells which frame it is.
	Increasing bool
	// Indexed is set if the container can seek to a key frame, and not just near a time.
	Indexed bool
}

func (s *summary) picture() raster.Picture {
	return raster.Picture{Width: s.Width, Height: s.Height, Channels: 3, Type: dtype.Uint8}
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// loadTimeline saves only what packets gave: checksums of frames hold for one
// build of ffmpeg on one machine.
func (c container) loadTimeline(env *formats.Env, reel *ffmpeg.Reel) (*timeline, error) {
	clip := reel.Clip
	var unsaved *timeline
	kind := index.Kind{Name: "video", Version: 1, MinSize: 32 << 20}
	saved, err := env.Indexes.Open(clip.Source(), kind, func() ([][]byte, error) {
		t, err := c.buildTimeline(reel)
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
	sections, err := saved.Sections()
	if err != nil {
		return nil, err
	}
	t := &timeline{}
	if len(sections) != 3 || json.Unmarshal(sections[0], &t.summary) != nil {
		return nil, index.Stale(clip.Source().Name())
	}
	t.stamps, t.keys = index.Slice[int64](sections[1]), index.Slice[int64](sections[2])
	return t, t.picture().Check(clip.Source())
}

func (c container) buildTimeline(reel *ffmpeg.Reel) (*timeline, error) {
	src := reel.Clip.Source()
	p, err := runProbe(reel.Clip)
	if err != nil {
		return nil, err
	}
	if cut := c.cut(src); cut != nil {
		p.Damage, p.Lost = cut, true
	}
	t := &timeline{keys: []int64{0}, summary: summary{
		Codec: p.fields["codec_name"], Width: int(p.number("width")), Height: int(p.number("height")),
		Tick: p.number("time_base"), Indexed: c.indexed,
	}}
	if math.Mod(math.Abs(p.number("rotation")), 180) == 90 { // ffmpeg turns the frames upright.
		t.Width, t.Height = t.Height, t.Width
	}
	if err := t.picture().Check(src); err != nil {
		return nil, cmp.Or(p.Damage, err)
	}
	if t.Indexed {
		t.stamps = p.stamps()
	}
	if t.stamps == nil {
		if err := t.count(reel, p); err != nil {
			return nil, err
		}
	}
	if t.Rate, t.Increasing = p.rate(t.stamps), increasing(t.stamps); t.Increasing {
		t.keys = p.keys(t.stamps)
	}
	return t, nil
}

// count decodes the whole clip, up to the first damage.
func (t *timeline) count(reel *ffmpeg.Reel, p *probe) error {
	c := anyError
	if len(p.packets) == 0 || !p.packets[0].key {
		c = noCheck // A recording that starts between key frames gives errors until the first.
	}
	report, err := t.decodeAll(reel, c)
	if report.Stopped && needsCloserLook.MatchString(report.Damage.Error()) {
		report, err = t.decodeAll(reel, paintedFrame)
	}
	if err != nil {
		return err
	}
	if p.Lost || p.Stopped {
		t.dropAfterGap(p.packets)
	}
	t.damage, t.incomplete = cmp.Or(p.Damage, report.Damage), p.Lost || p.Stopped || report.Lost || report.Stopped
	if len(t.stamps) == 0 {
		return cmp.Or(t.damage, fault.Damagedf("%s: its video stream has no frames", reel.Name()))
	}
	return nil
}

func (t *timeline) decodeAll(reel *ffmpeg.Reel, c check) (ffmpeg.Report, error) {
	t.stamps, t.sums = nil, nil
	reel.Owner, reel.PieceSize = cache.NewOwner(), int64(t.picture().Size())
	command := t.command(c, "null")
	command.Threads = cmp.Or(command.Threads, 2) // Where an error stops ffmpeg depends on it.
	report, err := reel.Clip.Run(command, func(process *ffmpeg.Process) error {
		spare := scratch.New(t.picture().Size())
		defer spare.Release()
		for frame := spare.Bytes; len(t.stamps) < maxFrames; {
			stamp, err := readStamp(process.Notes)
			if err == nil {
				_, err = io.ReadFull(process.Out, frame)
			}
			if err == nil {
				err = reel.Keep(int64(len(t.stamps)), frame)
			}
			if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
				return nil
			} else if err != nil {
				return err
			}
			t.stamps, t.sums = append(t.stamps, stamp), append(t.sums, crc32.Checksum(frame, castagnoli))
		}
		return tooLong(reel.Clip.Source())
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
