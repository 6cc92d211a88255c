package ffmpeg

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/source"
)

const (
	// maxAlloc bounds each of ffmpeg's allocations.
	maxAlloc = 1 << 30
	// maxLog is how much of a process's messages is kept.
	maxLog = 16 << 10

	install = "video and lossy audio need ffmpeg 5.1 or later, with ffprobe, on the PATH: install the package ffmpeg (apt, dnf, conda or brew)"
)

// patience is how long a process may give nothing before it is ended.
var patience = time.Minute

// A Command is one run of ffmpeg or ffprobe.
type Command struct {
	Program string
	// Input and Output are the options before and after the input.
	Input, Output []string
	// Threads is how many decode. 0 takes a share of the cores.
	Threads int
}

// A Process is a running Command. Its pipes fail if it stays silent too long.
type Process struct {
	// Out is its standard output, and Notes its descriptor 4.
	Out   io.Reader
	Notes *bufio.Reader

	clip  *Clip
	cmd   *exec.Cmd
	pipes []*os.File
	log   head
}

type patientReader struct{ pipe *os.File }

func (r patientReader) Read(p []byte) (int, error) {
	if err := r.pipe.SetReadDeadline(time.Now().Add(patience)); err != nil {
		return 0, err
	}
	return r.pipe.Read(p)
}

// A head keeps the start of what is written to it.
type head []byte

func (h *head) Write(p []byte) (int, error) {
	*h = append(*h, p[:min(len(p), maxLog-len(*h))]...)
	return len(p), nil
}

// start needs the clip to be held, and a place in the pool.
func start(c *Clip, command Command, threads int) (*Process, error) {
	path, err := exec.LookPath(command.Program)
	if err != nil {
		return nil, source.Unsupportedf(c.src, "%s was not found; %s", command.Program, install)
	}
	count := strconv.Itoa(cmp.Or(command.Threads, threads))
	common := []string{"-hide_banner", "-loglevel", "level+warning", "-max_alloc", strconv.Itoa(maxAlloc), "-threads", count}
	if command.Program == "ffmpeg" {
		common = append(common, "-nostdin", "-filter_threads", count)
	}
	p := &Process{clip: c, cmd: exec.Command(path, slices.Concat(common, command.Input, c.arguments(), command.Output)...)}
	if err := p.launch(); err != nil {
		p.closePipes()
		return nil, fmt.Errorf("%s: starting %s: %w", c.src.Name(), command.Program, err)
	}
	return p, nil
}

func (p *Process) launch() error {
	var ends [2]*os.File
	for i := range ends {
		r, w, err := os.Pipe()
		if err != nil {
			return err
		}
		defer w.Close()
		p.pipes, ends[i] = append(p.pipes, r), w
	}
	p.Out, p.Notes = patientReader{p.pipes[0]}, bufio.NewReader(patientReader{p.pipes[1]})
	p.cmd.Stdout, p.cmd.Stderr, p.cmd.ExtraFiles = ends[0], &p.log, []*os.File{p.clip.file, ends[1]}
	p.cmd.Env = append(os.Environ(), "AV_LOG_FORCE_NOCOLOR=1")
	p.cmd.WaitDelay = time.Second
	prepare(p.cmd, ends[0])
	return p.cmd.Start()
}

func (p *Process) closePipes() {
	for _, pipe := range p.pipes {
		pipe.Close()
	}
}

// stop ends the process, after at most grace, and returns how it exited.
func (p *Process) stop(grace time.Duration) error {
	kill := time.AfterFunc(grace, func() { _ = p.cmd.Process.Kill() }) // It may have ended already.
	defer kill.Stop()
	defer p.closePipes()
	return p.cmd.Wait()
}

var complaint = regexp.MustCompile(`\[(?:panic|fatal|error)\] (.+)|\[warning\] (Packet corrupt.*|filesize and duration do not match.*)`)

// complaints returns the first signs of damage that a stopped process printed.
func (p *Process) complaints() string {
	var found []string
	for _, match := range complaint.FindAllSubmatch(p.log, 3) {
		text := string(match[1]) + string(match[2])
		if _, rest, named := strings.Cut(text, "/dev/fd/3: "); named {
			text = rest
		}
		found = append(found, strings.TrimSpace(text))
	}
	return strings.Join(slices.Compact(found), "; ")
}

// explain names the source in the error that a stopped process led to.
func (p *Process) explain(err error) error {
	src, said := p.clip.src, p.complaints()
	switch {
	case errors.Is(err, fault.ErrUnsupported), errors.Is(err, fault.ErrPanic):
		return err
	case errors.Is(err, os.ErrDeadlineExceeded):
		return fmt.Errorf("%s: ffmpeg gave nothing for %v, and was ended", src.Name(), patience)
	case strings.Contains(said, "Unrecognized option"), strings.Contains(said, "ecoder") && strings.Contains(said, "found"):
		return source.Unsupportedf(src, "this ffmpeg cannot decode it: %q; %s", said, install)
	case said != "":
		return fault.Damagedf("%s: ffmpeg reports %q", src.Name(), said)
	}
	return fault.Damagedf("%s: decoding with ffmpeg: %w", src.Name(), err)
}

// Run gives a process to use, which reads its output to the end. damage is
// set if the process failed or complained, when use may have seen only a part;
// err is set if nothing it gave counts.
func (c *Clip) Run(command Command, use func(*Process) error) (damage, err error) {
	if err := c.hold(); err != nil {
		return nil, err
	}
	defer c.release()
	threads := processes.enter()
	defer processes.leave()
	p, err := start(c, command, threads)
	if err != nil {
		return nil, err
	}
	if err = fault.Guard(func() error { return use(p) }); err != nil {
		_ = p.stop(0) // It is killed, which says nothing.
		return nil, p.explain(err)
	}
	exit := p.stop(patience)
	if err := c.unchanged(); err != nil {
		return nil, err
	}
	if exit != nil && !p.cmd.ProcessState.Exited() {
		return nil, fmt.Errorf("%s: %s: %w", c.src.Name(), command.Program, exit)
	}
	if exit != nil || p.complaints() != "" {
		if damage = p.explain(exit); !errors.Is(damage, fault.ErrDamaged) {
			return nil, damage
		}
	}
	return damage, nil
}
