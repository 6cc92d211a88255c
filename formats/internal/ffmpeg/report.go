package ffmpeg

import (
	"bytes"
	"context"
	"errors"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

const (
	maxComplaints = 3
	maxLine       = 1 << 10

	install = "video and lossy audio need ffmpeg 4.4 or later, with ffprobe, on the PATH: install the package ffmpeg (apt, dnf, conda or brew)"
)

// A Report is how a pass over a clip went.
type Report struct {
	// Damage is what the process complained of, or nil. Sound clips draw
	// complaints too, such as for starting between two key frames.
	Damage error
	// Stopped is set if it gave up, and Lost if packets are cut or missing.
	Stopped, Lost bool
}

var (
	complaint = regexp.MustCompile(`\[(?:panic|fatal|error)\] (.+)|\[warning\] (Packet corrupt.*|filesize and duration do not match.*)`)
	// lack is a gap in this ffmpeg, and mishap a failure of the machine or a signal.
	lack = regexp.MustCompile(`(?i)Unrecognized option|Failed to set value|Unknown (decoder|input format)|Decoder \(codec .*\) not found|no decoder found|` +
		`No such filter|Protocol not found|not (yet )?implemented|patches welcome`)
	mishap = regexp.MustCompile(`Immediate exit requested|Cannot allocate memory|Resource temporarily unavailable|Too many open files|` +
		`Interrupted system call|Stale file handle|pthread_create`)
	loss = regexp.MustCompile(`Packet corrupt|partial file|filesize and duration do not match|CRC mismatch|^\[matroska`)
)

// A log keeps the first signs of damage among a process's messages.
type log struct {
	line       []byte
	complaints []string
	lost       bool
	// lack and mishap are the first such complaints, which may come after many others.
	lack, mishap string
}

func (l *log) Write(p []byte) (int, error) {
	for part := range bytes.Lines(p) {
		l.line = append(l.line, part[:min(len(part), maxLine-len(l.line))]...)
		if bytes.HasSuffix(part, []byte("\n")) {
			l.note()
			l.line = l.line[:0]
		}
	}
	return len(p), nil
}

func (l *log) note() {
	match := complaint.FindSubmatch(l.line)
	// The writer of raw frames minds timestamps that start again with a new size, but has no use for them.
	if match == nil || bytes.Contains(l.line, []byte("increasing dts to muxer")) {
		return
	}
	l.lost = l.lost || loss.Match(l.line)
	text := strings.TrimSpace(string(match[1]) + string(match[2]))
	if _, rest, named := strings.Cut(text, inputPath+": "); named {
		text = rest
	}
	if l.lack == "" && lack.MatchString(text) {
		l.lack = text
	}
	if l.mishap == "" && mishap.MatchString(text) {
		l.mishap = text
	}
	if len(l.complaints) < maxComplaints && !slices.Contains(l.complaints, text) {
		l.complaints = append(l.complaints, text)
	}
}

// interruption returns an error if a process that was left to end by itself did
// so for a cause other than its input.
func (p *Process) interruption() error {
	state := p.cmd.ProcessState
	// ffmpeg exits with 255 after a signal that it caught, and with 123 after several. A shell adds 128 to a signal's number.
	signalled := slices.Contains([]int{-1, 123, 128 + 9, 128 + 15}, state.ExitCode()) ||
		state.ExitCode() == 255 && !strings.Contains(strings.Join(p.log.complaints, ""), "Operation not permitted") // Since 6.1 that is 255 too.
	if signalled || !state.Success() && len(p.log.complaints) == 0 {
		return fault.Transientf("%s: %s ended early (%v), for no fault that it found in the file; try again", p.clip.src.Name(), p.cmd.Path, state)
	}
	return nil
}

// explain names the source in the error that a stopped process led to.
func (p *Process) explain(err error) error {
	src, said := p.clip.src, strings.Join(p.log.complaints, "; ")
	switch {
	case errors.Is(err, fault.ErrUnsupported), errors.Is(err, fault.ErrPanic), errors.Is(err, context.Canceled), fault.IsTransient(err):
		return err
	case errors.Is(err, os.ErrDeadlineExceeded):
		return fault.Transientf("%s: ffmpeg gave nothing for %v, and was ended", src.Name(), stallTimeout)
	case p.log.mishap != "":
		return fault.Transientf("%s: ffmpeg could not go on: %q", src.Name(), p.log.mishap)
	case p.log.lack != "":
		return source.Unsupportedf(src, "this ffmpeg cannot decode it: %q; install a newer or fuller build, or convert the file", p.log.lack)
	case said != "":
		return fault.Damagedf("%s: ffmpeg reports %q", src.Name(), said)
	}
	return fault.Damagedf("%s: decoding with ffmpeg: %w", src.Name(), err)
}
