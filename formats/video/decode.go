package video

import (
	"fmt"
	"hash/crc32"
	"io"
	"strings"

	"github.com/arrayfs/arrayfs/formats/internal/ffmpeg"
)

// stampFilters print a line for each decoded frame on descriptor 4, before the
// frame is written or dropped. The filter prints only frames that have metadata.
const stampFilters = `metadata=add:key=arrayfs:value=1,metadata=print:key=arrayfs:direct=1:file=pipe\\:4`

// command decodes to RGB the frames that the filter trim lets through. If
// strict, ffmpeg stops at damage that it would otherwise paint over.
func (t *timeline) command(strict bool, trim string, seek ...string) ffmpeg.Command {
	input := append([]string{"-copyts"}, seek...)
	if strict {
		input = append(input, "-xerror", "-err_detect", "crccheck+explode")
	}
	// One frame a second satisfies the writer, whatever the clip's timestamps are.
	filters := stampFilters + "," + trim + ",setpts=N/TB"
	return ffmpeg.Command{Program: "ffmpeg", Input: input, Output: []string{
		"-map", "0:V:0", "-fps_mode", "passthrough", "-vf", filters, "-s", fmt.Sprintf("%dx%d", t.Width, t.Height),
		"-pix_fmt", "rgb24", "-threads", "1", "-f", "rawvideo", "-avioflags", "direct", "-flush_packets", "1", "pipe:1",
	}}
}

// plans tries the container's own seek, then one to well before the key frame,
// then none. A seek can land anywhere, so every frame is checked.
func (t *timeline) plans(first int64) (plans []ffmpeg.Plan) {
	strict, trim := t.sums == nil, fmt.Sprintf("trim=start_frame=%d", first)
	if t.Increasing {
		trim = fmt.Sprintf("trim=start_pts=%d", t.stamps[first])
	}
	if key := t.keyBefore(first); key > 0 {
		times := []float64{float64(t.stamps[first])*t.Tick + 1e-6, float64(t.stamps[key])*t.Tick - 1}
		if !t.Indexed {
			times = times[1:]
		}
		for _, seconds := range times {
			if seconds > max(float64(t.stamps[0])*t.Tick, 0) {
				command := t.command(strict, trim, "-noaccurate_seek", "-seek_timestamp", "1", "-ss", fmt.Sprintf("%.6f", seconds))
				plans = append(plans, ffmpeg.Plan{Command: command, Read: (&reader{timeline: t, next: key, seeking: true}).read})
			}
		}
	}
	return append(plans, ffmpeg.Plan{Command: t.command(strict, trim), Read: (&reader{timeline: t}).read})
}

// A reader follows one process through the timeline.
type reader struct {
	*timeline
	next    int64 // the frame whose stamp is due
	seeking bool  // frames from before that one may come first
}

func (r *reader) read(p *ffmpeg.Process, i int64, dst []byte) error {
	err := r.passTo(p, i)
	if err == nil {
		_, err = io.ReadFull(p.Out, dst)
	}
	switch {
	case err != nil:
		return fmt.Errorf("frame %d: %w", i, err)
	case r.sums != nil && crc32.Checksum(dst, castagnoli) != r.sums[i]:
		return fmt.Errorf("frame %d differs from when it was first decoded", i)
	}
	return nil
}

// passTo reads the stamps up to frame i's. Where there are no checksums, a
// frame is right only if each frame since its key frame was decoded, in turn.
func (r *reader) passTo(p *ffmpeg.Process, i int64) error {
	if r.seeking && r.sums != nil {
		r.next = i
	}
	for r.next <= i {
		stamp, err := readStamp(p)
		switch want := r.stamps[r.next]; {
		case err != nil:
			return err
		case r.seeking && stamp < want:
			continue
		case r.sums == nil && stamp != want:
			return fmt.Errorf("timestamp %d came in place of frame %d's, %d", stamp, r.next, want)
		}
		r.next, r.seeking = r.next+1, false
	}
	return nil
}

// readStamp reads up to a line such as "frame:0    pts:6656    pts_time:0.52".
func readStamp(p *ffmpeg.Process) (int64, error) {
	for {
		line, err := p.Notes.ReadSlice('\n')
		if err != nil {
			return 0, err
		}
		if _, rest, ok := strings.Cut(string(line), " pts:"); ok {
			text, _, _ := strings.Cut(rest, " ")
			return parseStamp(text), nil
		}
	}
}
