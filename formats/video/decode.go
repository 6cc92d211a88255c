package video

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"regexp"
	"slices"

	"github.com/arrayfs/arrayfs/formats/internal/ffmpeg"
)

// stampFilters print a line for each decoded frame on descriptor 4, before the
// frame is written or dropped. The filter prints only frames that have metadata.
const stampFilters = `metadata=add:key=arrayfs:value=1,metadata=print:key=arrayfs:direct=1:file=pipe\\:4`

// A check is how ffmpeg is kept from concealing damage.
type check int

const (
	noCheck check = iota
	// anyError stops at whatever the decoder finds wrong.
	anyError
	// concealedFrame stops at a frame that the decoder marks as concealed or that
	// fails its checksum. Only on one thread is it certain which frame that is.
	concealedFrame
)

const badChecksum = "CRC mismatch"

// needsRecheck matches the errors that concealedFrame follows up. Sound H.264
// gives the first when decoding starts at a key frame whose successors name
// pictures from before it.
var needsRecheck = regexp.MustCompile("mmco: unref short failure|" + badChecksum)

// selection has the options that give each frame of the first video stream once.
func (t *timeline) selection() []string {
	if t.version.AtLeast(ffmpeg.Release51) {
		return []string{"-map", "0:V:0", "-fps_mode", "passthrough"}
	}
	return []string{"-map", "0:V:0", "-vsync", "passthrough"}
}

// cropping keeps later versions from applying a container's crop, which earlier ones cannot see.
func (t *timeline) cropping() []string {
	if t.version.AtLeast(ffmpeg.Release71) {
		return []string{"-apply_cropping", "codec"}
	}
	return nil
}

// command decodes the frames that the filter trim lets through.
func (t *timeline) command(c check, trim string, seek ...string) ffmpeg.Command {
	input, threads := slices.Concat([]string{"-copyts"}, t.cropping(), seek), 0
	switch c {
	case anyError:
		input = append(input, "-xerror", "-err_detect", "crccheck+explode")
	case concealedFrame:
		input, threads = append(input, "-xerror"), 1
	}
	// One frame a second satisfies the writer, whatever the clip's timestamps are.
	filters := stampFilters + "," + trim + ",setpts=N/TB"
	return ffmpeg.Command{Program: "ffmpeg", Threads: threads, NoteErrors: c != noCheck, Input: input, Output: append(t.selection(),
		"-vf", filters, "-s", fmt.Sprintf("%dx%d", t.Width, t.Height),
		"-pix_fmt", t.PixelFormat, "-threads", "1", "-f", "rawvideo", "-avioflags", "direct", "-flush_packets", "1", "pipe:1",
	)}
}

// plans tries the container's own seek, then one to well before the key frame,
// then none. A seek can land anywhere, so every frame is checked.
func (t *timeline) plans(first int64) (plans []ffmpeg.Plan) {
	trim := fmt.Sprintf("trim=start_frame=%d", first)
	if t.Increasing {
		trim = fmt.Sprintf("trim=start_pts=%d", t.stamps[first])
	}
	add := func(from int64, seek ...string) {
		plan := func(c check, onlyAfter *regexp.Regexp) ffmpeg.Plan {
			r := &reader{timeline: t, next: from, seeking: len(seek) > 0}
			return ffmpeg.Plan{Command: t.command(c, trim, seek...), Read: r.read, OnlyAfter: onlyAfter}
		}
		if t.sums != nil {
			plans = append(plans, plan(noCheck, nil))
		} else {
			plans = append(plans, plan(anyError, nil), plan(concealedFrame, needsRecheck))
		}
	}
	if key := t.keyBefore(first); key > 0 {
		times := []float64{float64(t.stamps[first])*t.Tick + 1e-6, float64(t.stamps[key])*t.Tick - 1}
		if !t.Indexed {
			times = times[1:]
		}
		for _, seconds := range times {
			if seconds > max(float64(t.stamps[0])*t.Tick, 0) {
				add(key, "-noaccurate_seek", "-seek_timestamp", "1", "-ss", fmt.Sprintf("%.6f", seconds))
			}
		}
	}
	add(0)
	if !t.Increasing {
		// The filters are built anew where the size of the frames changes, and trim then counts from 0 again.
		r := &reader{timeline: t}
		plans = append(plans, ffmpeg.Plan{Command: t.command(noCheck, "null"), Read: r.readUntrimmed})
	}
	return plans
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

// readUntrimmed is read for a process that gives the frames before i too.
func (r *reader) readUntrimmed(p *ffmpeg.Process, i int64, dst []byte) (err error) {
	for err == nil && r.next <= i {
		err = r.read(p, r.next, dst)
	}
	return err
}

// passTo reads the stamps up to frame i's. Where there are no checksums, a
// frame is right only if each frame since its key frame was decoded, in turn.
func (r *reader) passTo(p *ffmpeg.Process, i int64) error {
	if r.seeking && r.sums != nil {
		r.next = i
	}
	for r.next <= i {
		stamp, err := readStamp(p.Notes)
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
func readStamp(notes *bufio.Reader) (int64, error) {
	for {
		line, err := notes.ReadSlice('\n')
		switch _, rest, found := bytes.Cut(line, []byte(" pts:")); {
		case err != nil && !errors.Is(err, bufio.ErrBufferFull):
			return 0, err
		case found && bytes.HasPrefix(line, []byte("frame:")):
			text, _, _ := bytes.Cut(rest, []byte(" "))
			return parseStamp(string(text)), nil
		case bytes.Contains(line, []byte(badChecksum)): // FFV1's decoder says so, and carries on.
			return 0, errors.New(badChecksum)
		}
	}
}
