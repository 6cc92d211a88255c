package fs

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/arrayfs/arrayfs/internal/mounts"
	"github.com/arrayfs/arrayfs/internal/node"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/internal/testenv"
)

// A hookedSource calls a function before each read, and fails if that does.
type hookedSource struct {
	source.Source
	before func() error
}

func (s hookedSource) ReadAt(ctx context.Context, p []byte, off int64) (int, error) {
	if err := s.before(); err != nil {
		return 0, err
	}
	return s.Source.ReadAt(ctx, p, off)
}

func hookedFile(content []byte, before func() error) node.File {
	return node.NewFile(hookedSource{source.Bytes("hooked", content), before}, source.Origin{})
}

func mountHooked(t *testing.T, content []byte, before func() error) string {
	t.Helper()
	return filepath.Join(mountFiles(t, 1, func(int64) node.File { return hookedFile(content, before) }), node.Number(0))
}

func TestOnlyASignalToStopFreesAReaderOfACachedFile(t *testing.T) {
	const read, mapped = "f.read()", "mmap.mmap(f.fileno(), 0, prot=mmap.PROT_READ)[:]"
	for _, c := range []struct {
		name, expression string
		signal           syscall.Signal
		leaves           bool
	}{
		{"SIGINT", read, syscall.SIGINT, true},
		{"SIGTERM", read, syscall.SIGTERM, true},
		{"SIGUSR1", read, syscall.SIGUSR1, false},
		{"SIGTERM in a mapping", mapped, syscall.SIGTERM, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			asked, resume := make(chan struct{}, 100), make(chan struct{})
			name := mountHooked(t, []byte("bytes"), func() error {
				asked <- struct{}{}
				select {
				case <-resume:
				case <-t.Context().Done():
				}
				return nil
			})
			program := "import mmap, signal, sys\n" +
				"for s in signal.SIGINT, signal.SIGTERM, signal.SIGUSR1: signal.signal(s, lambda *_: sys.exit(7))\n" +
				"f = open(sys.argv[1], 'rb')\n" + c.expression + "\nfor _ in range(9): pass" // Python runs handlers in a loop
			reader := exec.CommandContext(t.Context(), testenv.Python(t), "-c", program, name)
			check(t, reader.Start())
			ended := make(chan error, 1)
			go func() { ended <- reader.Wait() }()
			receive(t, "a read", asked)
			check(t, reader.Process.Signal(c.signal))
			if !c.leaves {
				select {
				case <-asked:
					t.Error("the read was failed, and the kernel has asked again")
				case <-time.After(5 * watchEvery): // time for the watchdog to do wrong
				}
				close(resume)
			}
			if err := receive(t, "the reader's end", ended); reader.ProcessState.ExitCode() != 7 {
				t.Errorf("the reader's handler did not run: %v", err)
			}
		})
	}
}

func TestAReaderWhoseSignalsCannotBeSeenStays(t *testing.T) {
	if wantsToLeave(0, true) {
		t.Error("any signal would fail a reader in another PID namespace")
	}
}

func TestASlowFailureIsNotRepeatedButTheNextReadIsTried(t *testing.T) {
	runtime.LockOSThread() // a reader is a thread
	defer runtime.UnlockOSThread()
	var attempts atomic.Int32
	var mended atomic.Bool
	content := bytes.Repeat([]byte("a"), 10_000)
	name := mountHooked(t, content, func() error {
		if mended.Load() {
			return nil
		}
		attempts.Add(1)
		time.Sleep(slowRead)
		return errors.New("timed out")
	})
	for want := int32(1); want <= 3; want++ {
		if _, err := os.ReadFile(name); !errors.Is(err, syscall.EIO) || attempts.Load() != want {
			t.Fatalf("read %d gives %v after %d attempts in all", want, err, attempts.Load())
		}
	}
	mended.Store(true)
	mustRead(t, name, content)
}

func TestAPanicFailsOneRead(t *testing.T) {
	var mended atomic.Bool
	name := mountHooked(t, []byte("bytes"), func() error {
		if !mended.Load() {
			panic("a bug in a decoder")
		}
		return nil
	})
	if _, err := os.ReadFile(name); !errors.Is(err, syscall.EIO) {
		t.Errorf("got %v, want EIO", err)
	}
	mended.Store(true)
	mustRead(t, name, []byte("bytes"))
}

func TestFilesReadInOrderArePrefetched(t *testing.T) {
	const count, read = 1000, 300
	content := func(i int64) []byte { return []byte(strings.Repeat(node.Number(i), 1000)) }
	var furthest atomic.Int64
	ahead := make(chan struct{}, count)
	point := mountFiles(t, count, func(i int64) node.File {
		return hookedFile(content(i), func() error {
			if i > furthest.Load() {
				ahead <- struct{}{}
			}
			return nil
		})
	})
	if _, err := unix.Openat2(unix.AT_FDCWD, "", &unix.OpenHow{Resolve: resolveCached}); errors.Is(err, unix.ENOSYS) || errors.Is(err, unix.EINVAL) {
		testenv.Missing(t, "Linux 5.12")
	}
	_, err := os.ReadDir(point)
	check(t, err)
	for i := range int64(count) {
		if i == read {
			receive(t, "a read ahead of the reader", ahead)
		}
		furthest.Store(i)
		mustRead(t, filepath.Join(point, node.Number(i)), content(i))
	}
}

func TestGoFuseStillServesItsFileForPoll(t *testing.T) {
	_, err := os.Stat(filepath.Join(mountFiles(t, 0, nil), pollFile))
	check(t, err)
}

func TestChildrenDoNotInheritTheDevice(t *testing.T) {
	mountFiles(t, 0, nil)
	held, err := exec.Command("ls", "-l", "/proc/self/fd/").Output()
	if err != nil || bytes.Contains(held, []byte(mounts.Device)) {
		t.Errorf("a child holds %s (%v)", held, err)
	}
}
