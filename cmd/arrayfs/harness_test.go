package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/arrayfs/arrayfs/internal/mounts"
	"github.com/arrayfs/arrayfs/internal/testenv"
)

// TestMain makes the test binary the command too: it is on PATH as arrayfs. So
// nothing is built twice, and under -race the server is watched as well.
func TestMain(m *testing.M) {
	if !strings.HasSuffix(os.Args[0], ".test") {
		main()
	}
	home, err := os.MkdirTemp("", "arrayfs-test-")
	self, selfErr := os.Executable()
	err = errors.Join(err, selfErr, os.Symlink(self, filepath.Join(home, "arrayfs")),
		os.Setenv("PATH", home+string(os.PathListSeparator)+os.Getenv("PATH")),
		os.Setenv("XDG_CACHE_HOME", filepath.Join(home, "cache")),
		os.Setenv("AWS_EC2_METADATA_DISABLED", "true"))
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer os.RemoveAll(home)
	// A signal that nohup or a shell has us ignore stays ignored in the commands
	// that tests send it to. One that we catch and drop is back to normal there.
	for _, s := range relayed {
		if signal.Ignored(s) {
			signal.Notify(make(chan os.Signal, 1), s)
		}
	}
	m.Run()
}

// hangLimit ends a command that hangs. It times nothing.
const hangLimit = 3 * time.Minute

// command prepares a program, such as arrayfs, to run in testdata/.
func command(t testing.TB, program string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(context.Background(), hangLimit)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.WaitDelay = testenv.Testdata(), 10*time.Second
	return cmd
}

// An outcome is how a command ended.
type outcome struct {
	stdout, stderr string
	status         int
}

// finish runs a command to its end.
func finish(t testing.TB, cmd *exec.Cmd) outcome {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	err := cmd.Run()
	if _, ran := errors.AsType[*exec.ExitError](err); err != nil && !ran {
		t.Fatalf("%s: %v", cmd, err)
	}
	return outcome{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// arrayfs runs the command in testdata/.
func arrayfs(t testing.TB, args ...string) outcome {
	t.Helper()
	return finish(t, command(t, "arrayfs", args...))
}

// succeeded ends the test unless the command did, and returns its output.
func (o outcome) succeeded(t testing.TB) string {
	t.Helper()
	if o.status != 0 {
		t.Fatalf("exit status %d\n%s%s", o.status, o.stdout, o.stderr)
	}
	return o.stdout
}

// mountPoint returns a name for a mount point, where nothing stays mounted after the test.
func mountPoint(t testing.TB) string {
	t.Helper()
	testenv.FUSE(t)
	point := filepath.Join(t.TempDir(), "mnt")
	t.Cleanup(func() {
		if left, ok := mounts.At(point); ok {
			if err := left.Unmount(true); err != nil {
				t.Error(err)
			}
		}
	})
	return point
}

// mounted runs `arrayfs mount` with flags and sources, and returns the mount point.
func mounted(t testing.TB, args ...string) string {
	t.Helper()
	point := mountPoint(t)
	arrayfs(t, append(append([]string{"mount"}, args...), point)...).succeeded(t)
	return point
}

func check(t testing.TB, errs ...error) {
	t.Helper()
	for _, err := range errs {
		if err != nil {
			t.Fatal(err)
		}
	}
}

func readFile(t testing.TB, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func writeFile(t testing.TB, name string, data []byte) {
	t.Helper()
	if err := os.WriteFile(name, data, 0o644); err != nil {
		t.Fatal(err)
	}
}

func readText(t testing.TB, name string) string {
	t.Helper()
	return string(readFile(t, name))
}
