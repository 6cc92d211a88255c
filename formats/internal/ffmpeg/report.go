package ffmpeg

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/source"
)

const (
	maxComplaints = 3
	maxLine       = 1 << 10

	install = "video and lossy audio need ffmpeg 5.1 or later, with ffprobe, on the PATH: install the package ffmpeg (apt, dnf, conda or brew)"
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
	lack      = regexp.MustCompile(`Unrecognized option|Unknown decoder|Decoder \(codec .*\) not found|no decoder found`)
	loss      = regexp.MustCompile(`Packet corrupt|partial file|filesize and duration do not match|CRC mismatch|^\[matroska`)
)

// A log keeps the first signs of damage among a process's messages.
type log struct {
	line       []byte
	complaints []string
	lost       bool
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
	if match == nil {
		return
	}
	l.lost = l.lost || loss.Match(l.line)
	text := strings.TrimSpace(string(match[1]) + string(match[2]))
	if _, rest, named := strings.Cut(text, inputPath+": "); named {
		text = rest
	}
	if len(l.complaints) < maxComplaints && !slices.Contains(l.complaints, text) {
		l.complaints = append(l.complaints, text)
	}
}

// explain names the source in the error that a stopped process led to.
func (p *Process) explain(err error) error {
	src, said := p.clip.src, strings.Join(p.log.complaints, "; ")
	switch {
	case errors.Is(err, fault.ErrUnsupported), errors.Is(err, fault.ErrPanic):
		return err
	case errors.Is(err, os.ErrDeadlineExceeded):
		return fmt.Errorf("%s: ffmpeg gave nothing for %v, and was ended", src.Name(), patience)
	case lack.MatchString(said):
		return source.Unsupportedf(src, "this ffmpeg cannot decode it: %q; %s", said, install)
	case said != "":
		return fault.Damagedf("%s: ffmpeg reports %q", src.Name(), said)
	}
	return fault.Damagedf("%s: decoding with ffmpeg: %w", src.Name(), err)
}
