package ffmpeg

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"time"

	"github.com/arrayfs/arrayfs/internal/fault"
)

// maxAlloc bounds each of ffmpeg's allocations.
const maxAlloc = 1 << 30

// stallTimeout is how long a process may give nothing before it is ended.
var stallTimeout = time.Minute

// A Command is one run of ffmpeg or ffprobe.
type Command struct {
	Program string
	// Input and Output are the options before and after the input.
	Input, Output []string
	// Threads is how many decode. 0 takes a share of the cores.
	Threads int
	// NoteErrors repeats its errors among the Notes, where their order tells which output they concern.
	NoteErrors bool
}

// A Process is a running Command. Its pipes fail if it stays silent too long.
type Process struct {
	// Out is its standard output, and Notes its descriptor 4.
	Out   io.Reader
	Notes *bufio.Reader

	clip  *Clip
	cmd   *exec.Cmd
	pipes []*os.File
	log   log
}

type timedReader struct{ pipe *os.File }

// Read waits in short steps, so that time for which we were suspended counts as one of them.
func (r timedReader) Read(p []byte) (n int, err error) {
	const steps = 20
	for range steps {
		if err := r.pipe.SetReadDeadline(time.Now().Add(stallTimeout / steps)); err != nil {
			return 0, err
		}
		if n, err = r.pipe.Read(p); !errors.Is(err, os.ErrDeadlineExceeded) {
			break
		}
	}
	return n, err
}

// start needs the clip to be held, and a place in the pool.
func start(c *Clip, command Command, threads int) (*Process, error) {
	path, err := lookPath(c.src, command.Program)
	if err != nil {
		return nil, err
	}
	count := strconv.Itoa(cmp.Or(command.Threads, threads))
	common := []string{"-hide_banner", "-loglevel", "level+warning", "-max_alloc", strconv.Itoa(maxAlloc), "-threads", count}
	if command.Program == "ffmpeg" {
		common = append(common, "-nostdin", "-filter_threads", count)
	}
	p := &Process{clip: c, cmd: exec.Command(path, slices.Concat(common, command.Input, c.arguments(), command.Output)...)}
	p.cmd.Env = append(os.Environ(), "AV_LOG_FORCE_NOCOLOR=1")
	if command.NoteErrors {
		p.cmd.Env = append(p.cmd.Env, "FFREPORT=file=/dev/fd/4:level=16")
	}
	if err := p.launch(); err != nil {
		p.closePipes()
		return nil, fault.Transientf("%s: starting %s: %w", c.src.Name(), command.Program, err)
	}
	return p, nil
}

func (p *Process) launch() error {
	var ends [2]*os.File
	for i, open := range []func() (r, w *os.File, err error){widePipe, os.Pipe} {
		r, w, err := open()
		if err != nil {
			return err
		}
		defer w.Close()
		p.pipes, ends[i] = append(p.pipes, r), w
	}
	p.Out, p.Notes = timedReader{p.pipes[0]}, bufio.NewReader(timedReader{p.pipes[1]})
	p.cmd.Stdout, p.cmd.Stderr, p.cmd.ExtraFiles = ends[0], &p.log, []*os.File{p.clip.file, ends[1]}
	p.cmd.WaitDelay = time.Second
	return spawn(p.cmd)
}

func (p *Process) closePipes() {
	for _, pipe := range p.pipes {
		pipe.Close()
	}
}

func (p *Process) kill() { _ = p.cmd.Process.Kill() } // It may have ended already.

// stop ends the process, after at most grace, and returns how it exited.
func (p *Process) stop(grace time.Duration) error {
	kill := time.AfterFunc(grace, p.kill)
	defer kill.Stop()
	defer p.closePipes()
	return p.cmd.Wait()
}

// abandon ends a process whose output led to err, and returns the true cause.
func (p *Process) abandon(ctx context.Context, err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		_ = p.stop(stallTimeout) // It is ending, and how it ends tells damage from a signal.
		err = cmp.Or(p.interruption(), err)
	} else {
		_ = p.stop(0) // It is killed, which says nothing.
	}
	return cmp.Or(ctx.Err(), p.clip.unchanged(ctx), p.explain(err))
}

// Run gives a process to use, which reads its output to the end. The error is
// set if nothing that the process gave counts.
func (c *Clip) Run(ctx context.Context, command Command, use func(*Process) error) (Report, error) {
	if err := c.hold(ctx); err != nil {
		return Report{}, err
	}
	defer c.release()
	threads, err := processes.enter(ctx)
	if err != nil {
		return Report{}, err
	}
	defer processes.leave()
	p, err := start(c, command, threads)
	if err != nil {
		return Report{}, err
	}
	defer context.AfterFunc(ctx, p.kill)()
	if err = fault.Guard(func() error { return use(p) }); err != nil {
		return Report{}, p.abandon(ctx, err)
	}
	exit := p.stop(stallTimeout)
	if err := cmp.Or(ctx.Err(), c.unchanged(ctx), p.interruption()); err != nil {
		return Report{}, err
	}
	report := Report{Stopped: exit != nil, Lost: p.log.lost}
	if exit != nil || len(p.log.complaints) > 0 {
		if report.Damage = p.explain(exit); !errors.Is(report.Damage, fault.ErrDamaged) {
			return Report{}, report.Damage
		}
	}
	return report, nil
}
