package ffmpeg

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/resources"
	"github.com/arrayfs/arrayfs/internal/resources/cache"
	"github.com/arrayfs/arrayfs/internal/resources/readahead"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

const (
	linePieces = 4000
	lineSize   = 1024
	keyEvery   = 500
	// printLines prints the numbers from $first on, a piece each.
	printLines = `exec seq -f %01023g $first 3999`
)

// A fake has a shell script in place of ffmpeg, and a pool of its own.
type fake struct {
	t      *testing.T
	starts string
}

// newFake installs a script that notes its process, how many of those before
// it still exist, and its last argument, which is $first in body. It reads
// the list before it counts, or it could count both a process and its successor.
func newFake(t *testing.T, limit int, body string) *fake {
	dir := t.TempDir()
	s := &fake{t, filepath.Join(dir, "starts")}
	script := fmt.Sprintf(`#!/bin/sh
for first; do :; done
alive=1
for pid in $(cut -d' ' -f1 %[1]q); do kill -0 "$pid" 2>/dev/null && alive=$((alive + 1)); done
echo $$ $alive "$first" >>%[1]q
%s
`, s.starts, body)
	if err := errors.Join(os.WriteFile(s.starts, nil, 0o600), os.WriteFile(filepath.Join(dir, "ffmpeg"), []byte(script), 0o700)); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir+string(os.PathListSeparator)+os.Getenv("PATH"))
	s.waitUntilEmpty()
	processes.Lock()
	defer processes.Unlock()
	old := processes.limit
	processes.limit = limit
	t.Cleanup(func() {
		s.waitUntilEmpty()
		processes.limit = old
	})
	return s
}

func (s *fake) waitUntilEmpty() {
	processes.Lock()
	defer processes.Unlock()
	for processes.taken > 0 {
		processes.makeRoom(context.Background())
	}
}

// column returns one of the three numbers of every start.
func (s *fake) column(i int) (numbers []int) {
	text, err := os.ReadFile(s.starts)
	if err != nil {
		s.t.Fatal(err)
	}
	for line := range strings.Lines(string(text)) {
		n, _ := strconv.Atoi(strings.Fields(line)[i])
		numbers = append(numbers, n)
	}
	return numbers
}

func (s *fake) firsts() []int { return s.column(2) }

func newRuntime(t *testing.T, budget int64) *resources.Runtime {
	rt := resources.New(resources.Options{CacheSize: budget})
	t.Cleanup(rt.Close)
	return rt
}

func lineStream(t *testing.T, budget int64) *Stream {
	read := func(p *Process, _ int64, dst []byte) error {
		_, err := io.ReadFull(p.Out, dst)
		return err
	}
	return &Stream{
		Clip: NewClip(newRuntime(t, budget), source.Bytes("clip.mp4", []byte("content")), "mov"), Owner: cache.NewOwner(),
		Length: linePieces * lineSize, PieceSize: lineSize,
		Origin: func(i int64) int64 { return i / keyEvery * keyEvery },
		Plans: func(first int64) []Plan {
			return []Plan{{Command: Command{Program: "ffmpeg", Output: []string{fmt.Sprint(first)}}, Read: read}}
		},
	}
}

func checkLine(ctx context.Context, r *Stream, i int64) error {
	got, err := source.Read(ctx, r, i*lineSize, lineSize)
	if err == nil && !bytes.Equal(got, fmt.Appendf(nil, "%01023d\n", i)) {
		return fmt.Errorf("piece %d holds %q", i, bytes.TrimLeft(got, "0"))
	}
	return err
}

func TestReaderInOrderKeepsOneProcess(t *testing.T) {
	for _, budget := range []int64{lineSize, 1 << 20} {
		t.Run(fmt.Sprint(budget), func(t *testing.T) {
			s, r := newFake(t, 4, printLines), lineStream(t, budget)
			for i := range int64(linePieces) {
				if err := checkLine(t.Context(), r, i); err != nil {
					t.Fatal(err)
				}
			}
			if got := s.firsts(); !slices.Equal(got, []int{0}) {
				t.Errorf("processes started at %d, want one at 0", got)
			}
		})
	}
}

func TestSeekStartsANewProcessOnlyWhenThatIsSooner(t *testing.T) {
	s, r := newFake(t, 4, printLines), lineStream(t, 1<<20)
	for _, i := range []int64{3000, 3200, 500, 2000, 700} {
		if err := checkLine(t.Context(), r, i); err != nil {
			t.Fatal(err)
		}
	}
	if got, want := s.firsts(), []int{3000, 500, 2000}; !slices.Equal(got, want) {
		t.Errorf("processes started at %d, want %d", got, want)
	}
}

func TestManyReadersShareABoundedPool(t *testing.T) {
	const limit = 3
	s := newFake(t, limit, printLines)
	streams := []*Stream{lineStream(t, 64<<10), lineStream(t, 1<<20), lineStream(t, 1<<20)}
	// Resting processes fill the pool, however the readers are scheduled.
	setDuration(t, &idleTime, time.Hour)
	for _, stream := range streams {
		if err := checkLine(t.Context(), stream, 0); err != nil {
			t.Fatal(err)
		}
	}
	var readers sync.WaitGroup
	for seed := range uint64(24) {
		readers.Go(func() {
			random := rand.New(rand.NewPCG(seed, 0))
			for range 3 {
				r, first := streams[random.IntN(len(streams))], random.Int64N(linePieces-50)
				for i := first; i < first+50; i++ {
					if err := checkLine(t.Context(), r, i); err != nil {
						t.Errorf("seed %d: %v", seed, err)
						return
					}
				}
			}
		})
	}
	readers.Wait()
	if most := slices.Max(s.column(1)); most != limit {
		t.Errorf("up to %d processes existed at once, want %d", most, limit)
	}
}

func setDuration(t *testing.T, d *time.Duration, to time.Duration) {
	old := *d
	*d = to
	t.Cleanup(func() { *d = old })
}

func TestIdleProcessEnds(t *testing.T) {
	setDuration(t, &idleTime, 20*time.Millisecond)
	s := newFake(t, 4, printLines)
	if err := checkLine(t.Context(), lineStream(t, 1<<20), 0); err != nil {
		t.Fatal(err)
	}
	processes.Lock()
	for processes.taken > 0 {
		processes.changed.Wait()
	}
	processes.Unlock()
	if exists(s.column(0)[0]) {
		t.Error("the process outlived its place in the pool")
	}
}

func exists(pid int) bool { return syscall.Kill(pid, 0) == nil }

func TestAReaderThatLeavesEndsItsProcess(t *testing.T) {
	setDuration(t, &stallTimeout, time.Hour)
	for name, read := range map[string]func(ctx context.Context, r *Stream) error{
		"piece": func(ctx context.Context, r *Stream) error { return checkLine(ctx, r, 0) },
		"pass": func(ctx context.Context, r *Stream) error {
			_, err := r.Clip.Run(ctx, Command{Program: "ffmpeg"}, func(p *Process) error {
				_, err := io.Copy(io.Discard, p.Out)
				return err
			})
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			started := filepath.Join(t.TempDir(), "started")
			if err := syscall.Mkfifo(started, 0o600); err != nil {
				t.Fatal(err)
			}
			s, r := newFake(t, 4, fmt.Sprintf(": >%q; exec sleep 60", started)), lineStream(t, 1<<20)
			ctx, leave := context.WithCancel(t.Context())
			go func() {
				defer leave()
				_, _ = os.ReadFile(started)
			}()
			begun := time.Now()
			if err := read(ctx, r); !errors.Is(err, context.Canceled) || len(r.failures) > 0 {
				t.Errorf("the read ended with %v, and the stream remembers %v", err, r.failures)
			}
			if exists(s.column(0)[0]) || time.Since(begun) >= time.Minute {
				t.Error("the process was left to end by itself")
			}
		})
	}
}

func TestClosingTheRuntimeEndsRestingProcesses(t *testing.T) {
	setDuration(t, &idleTime, time.Hour)
	s, r := newFake(t, 4, printLines), lineStream(t, 1<<20)
	if err := checkLine(t.Context(), r, 0); err != nil {
		t.Fatal(err)
	}
	if r.Clip.rt.Close(); exists(s.column(0)[0]) || r.Clip.isOpen {
		t.Error("the process or its input is left")
	}
}

func TestShortClipsThatWereReadLeaveTheCache(t *testing.T) {
	newFake(t, 4, "exec cat /dev/zero")
	rt := newRuntime(t, 1<<30)
	for range 12 {
		r := lineStream(t, 0)
		r.Clip.rt, r.PieceSize, r.Length = rt, 1<<20, 8<<20
		if _, err := io.Copy(io.Discard, source.NewReader(t.Context(), r)); err != nil {
			t.Fatal(err)
		}
	}
	if used := rt.Cache.Stats().Used; used > 48<<20 {
		t.Errorf("the cache holds %d bytes", used)
	}
}

func TestSilentProcessFailsTheRead(t *testing.T) {
	setDuration(t, &stallTimeout, 20*time.Millisecond)
	newFake(t, 4, "exec sleep 600")
	if err := checkLine(t.Context(), lineStream(t, 1<<20), 0); err == nil || !strings.Contains(err.Error(), "clip.mp4: ffmpeg gave nothing") {
		t.Errorf("got %v", err)
	}
}

func TestDamageFailsOnlyTheRestOfItsRun(t *testing.T) {
	s := newFake(t, 4, `[ $first -ge 500 ] && `+printLines+`
seq -f %01023g $first 99
echo '[h264 @ 0x1] [error] error while decoding MB 1 2' >&2`)
	r := lineStream(t, 1<<20)
	for _, i := range []int64{100, 101, 499} {
		if err := checkLine(t.Context(), r, i); !errors.Is(err, fault.ErrDamaged) || !strings.Contains(err.Error(), "decoding MB 1 2") {
			t.Errorf("piece %d: got %v, want ffmpeg's complaint as damage", i, err)
		}
	}
	if n := len(s.firsts()); n != 1 {
		t.Errorf("%d processes met the same damage", n)
	}
	if err := errors.Join(checkLine(t.Context(), r, 99), checkLine(t.Context(), r, 0), checkLine(t.Context(), r, 500)); err != nil {
		t.Error(err)
	}
}

func TestInterruptionIsNeitherDamageNorRemembered(t *testing.T) {
	for name, ending := range map[string]string{
		"killed":        "kill -KILL $$",
		"caught signal": "echo '[h264 @ 0x1] [error] no frame!' >&2; exit 255",
		"while opening": "echo '[error] Immediate exit requested' >&2; exit 0",
		"no memory":     "echo '[fatal] Error while filtering: Cannot allocate memory' >&2; exit 1",
		"no library":    "echo 'error while loading shared libraries' >&2; exit 127",
	} {
		t.Run(name, func(t *testing.T) {
			mended := filepath.Join(t.TempDir(), "mended")
			newFake(t, 4, fmt.Sprintf("[ -e %q ] && %s\nseq -f %%01023g 0 9\n%s", mended, printLines, ending))
			r := lineStream(t, 1<<20)
			_, passErr := r.Clip.Run(t.Context(), Command{Program: "ffmpeg"}, func(p *Process) error {
				_, err := io.Copy(io.Discard, p.Out)
				return err
			})
			for _, err := range []error{passErr, checkLine(t.Context(), r, 20)} {
				if !fault.IsTransient(err) || errors.Is(err, fault.ErrDamaged) {
					t.Errorf("got %v, want a transient failure", err)
				}
			}
			if err := errors.Join(os.WriteFile(mended, nil, 0o600), checkLine(t.Context(), r, 20)); err != nil {
				t.Errorf("the next read: %v", err)
			}
		})
	}
}

func TestScanLeavesLittleInTheCache(t *testing.T) {
	newFake(t, 4, "exec cat /dev/zero")
	r := lineStream(t, 1<<30)
	r.PieceSize, r.Length = 1<<20, 128<<20
	if _, err := io.CopyBuffer(struct{ io.Writer }{io.Discard}, source.NewReader(t.Context(), r), make([]byte, 300<<10)); err != nil {
		t.Fatal(err)
	}
	held := int64(0)
	for i := range r.pieces() {
		if r.cache().Has(r.key(i)) {
			held += r.PieceSize
		}
	}
	if held > 2*readahead.Disorder {
		t.Errorf("the cache holds %d bytes after a scan", held)
	}
}
