package video

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/arrayfs/arrayfs/formats/internal/ffmpeg"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

const (
	// maxFrames is over six days at 120 frames a second.
	maxFrames = 1 << 26
	// noStamp stands for a missing timestamp, as it does in ffmpeg.
	noStamp = math.MinInt64
)

// A packet is a piece of the stream, in the order of decoding.
type packet struct {
	pts, dts     int64 // when it is shown and when it is decoded
	key, discard bool
}

// A probe is what ffprobe finds without decoding.
type probe struct {
	fields  map[string]string // of the stream
	packets []packet
	// firstAt and firstSize place the first packet in the file.
	firstAt, firstSize int64
	ffmpeg.Report
}

func runProbe(ctx context.Context, clip *ffmpeg.Clip) (*probe, error) {
	const entries = "packet=pts,dts,flags,pos,size:stream_side_data_list:" +
		"stream=codec_name,width,height,pix_fmt,time_base,avg_frame_rate,r_frame_rate,has_b_frames,field_order"
	command := ffmpeg.Command{Program: "ffprobe", Threads: 1, Output: []string{"-select_streams", "V:0", "-show_entries", entries, "-of", "compact"}}
	p := &probe{fields: map[string]string{}}
	var err error
	p.Report, err = clip.Run(ctx, command, func(process *ffmpeg.Process) error {
		lines := bufio.NewScanner(process.Out)
		for lines.Scan() {
			if p.parseLine(lines.Bytes()); len(p.packets) > maxFrames {
				return tooLong(clip.Source())
			}
		}
		return lines.Err()
	})
	switch {
	case err != nil:
		return nil, err
	case p.fields["codec_name"] == "" && p.Stopped:
		return nil, p.Damage
	}
	return p, nil
}

func tooLong(src source.Source) error {
	return source.Unsupportedf(src, "it has more than the limit of %d frames; cut it into parts", maxFrames)
}

// parseLine reads "section|key=value|key=value".
func (p *probe) parseLine(line []byte) {
	isPacket := bytes.HasPrefix(line, []byte("packet|"))
	next := packet{pts: noStamp, dts: noStamp}
	for field := range strings.SplitSeq(string(line), "|") {
		switch key, text, ok := strings.Cut(field, "="); {
		case !ok:
		case !isPacket:
			p.fields[key[strings.LastIndex(key, ":")+1:]] = text // Later versions put a section before some keys.
		case key == "pts":
			next.pts = parseStamp(text)
		case key == "dts":
			next.dts = parseStamp(text)
		case key == "pos" && len(p.packets) == 0:
			p.firstAt = parseStamp(text)
		case key == "size" && len(p.packets) == 0:
			p.firstSize = max(parseStamp(text), 0)
		case key == "flags":
			next.key, next.discard = strings.Contains(text, "K"), strings.Contains(text, "D")
		}
	}
	if isPacket {
		p.packets = append(p.packets, next)
	}
}

func parseStamp(text string) int64 {
	stamp, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return noStamp
	}
	return stamp
}

// number reads a field such as 48 or 30000/1001, and gives 0 for any other.
func (p *probe) number(field string) float64 {
	top, bottom, _ := strings.Cut(p.fields[field], "/")
	n, _ := strconv.ParseInt(top, 10, 32)
	d, _ := strconv.ParseInt(cmp.Or(bottom, "1"), 10, 32)
	if d == 0 {
		return 0
	}
	return float64(n) / float64(d)
}

// rate is the mean number of frames a second. Where the container gives none,
// ffprobe's own guess is only a rate at which all timestamps can be written.
func (p *probe) rate(stamps []int64) float64 {
	rate, n := p.number("avg_frame_rate"), len(stamps)
	if tick := p.number("time_base"); rate == 0 && n > 1 && tick > 0 && increasing(stamps) {
		rate = float64(n-1) / (float64(stamps[n-1]-stamps[0]) * tick)
	}
	return cmp.Or(rate, p.number("r_frame_rate"))
}

// oneToOne lists the codecs whose every packet gives one frame.
var oneToOne = []string{"h264", "hevc", "vp9", "av1", "ffv1", "mjpeg", "png", "rawvideo", "prores", "dnxhd", "huffyuv", "ffvhuff", "utvideo"}

// stamps returns the timestamps of the frames, in order, or nil unless the
// packets prove them. The decoder checks each later.
func (p *probe) stamps() []int64 {
	interlaced := slices.Contains([]string{"tt", "bb", "tb", "bt"}, p.fields["field_order"]) // A field may be a packet.
	if p.Damage != nil || interlaced || len(p.packets) == 0 || !p.packets[0].key || !slices.Contains(oneToOne, p.fields["codec_name"]) {
		return nil
	}
	var stamps []int64
	for _, each := range p.packets {
		if each.pts == noStamp {
			return nil
		}
		if !each.discard {
			stamps = append(stamps, each.pts)
		}
	}
	if p.number("has_b_frames") > 0 && slices.IsSorted(stamps) {
		return nil // The container may not know that frames are reordered.
	}
	slices.Sort(stamps)
	if len(stamps) == 0 || stamps[0] < p.packets[0].pts || !increasing(stamps) {
		return nil // Frames before the first key frame may never come out.
	}
	return stamps
}

func increasing(stamps []int64) bool {
	last := int64(noStamp)
	for _, stamp := range stamps {
		if stamp <= last {
			return false
		}
		last = stamp
	}
	return true
}

// keys returns the numbers of the key frames, among increasing stamps.
func (p *probe) keys(stamps []int64) []int64 {
	keys := []int64{0}
	for _, each := range p.packets {
		stamp := each.pts
		if stamp == noStamp {
			stamp = each.dts
		}
		i, _ := slices.BinarySearch(stamps, stamp)
		if each.key && !each.discard && i < len(stamps) && int64(i) > keys[len(keys)-1] {
			keys = append(keys, int64(i))
		}
	}
	return keys
}

func (p *probe) hasVideo() bool { return p.fields["codec_name"] != "" }
