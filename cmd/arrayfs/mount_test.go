package main

import (
	"bufio"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/arrayfs/arrayfs/internal/mounts"
	"github.com/arrayfs/arrayfs/internal/testenv"
)

func TestSignalEndsForegroundMount(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		t.Run(signal.String(), func(t *testing.T) {
			point := mountPoint(t)
			cmd := command(t, "arrayfs", "mount", "-f", "views/cube.npy", point)
			said, err := cmd.StderrPipe()
			check(t, err, cmd.Start())
			if line, _ := bufio.NewReader(said).ReadString('\n'); !strings.Contains(line, "mounted at") {
				t.Fatal(line)
			}
			busy, err := os.Open(filepath.Join(point, "data.npy"))
			check(t, err)
			defer busy.Close()
			check(t, cmd.Process.Signal(signal), cmd.Wait())
			if _, left := mounts.At(point); left {
				t.Error("it is still mounted")
			}
		})
	}
}

func TestSignalEndsBackgroundMount(t *testing.T) {
	point := mounted(t, "views/cube.npy")
	var statuses []mounts.Status
	check(t, json.Unmarshal([]byte(arrayfs(t, "status", "--json", point).succeeded(t)), &statuses))
	if len(statuses) != 1 || statuses[0].PID <= 1 {
		t.Fatalf("%+v", statuses)
	}
	check(t, syscall.Kill(statuses[0].PID, syscall.SIGTERM))
	for limit := time.Now().Add(hangLimit); ; time.Sleep(10 * time.Millisecond) {
		if _, left := mounts.At(point); !left {
			return
		} else if time.Now().After(limit) {
			t.Fatal("it is still mounted")
		}
	}
}

// stalling serves a fixture, but holds each request until release is called.
func stalling(t *testing.T, fixture string) (url string, asked <-chan struct{}, release func()) {
	requests, released := make(chan struct{}, 1), make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		select {
		case requests <- struct{}{}:
		default:
		}
		select {
		case <-released:
			http.ServeFile(w, r, testenv.Testdata(fixture))
		case <-r.Context().Done():
		}
	}))
	t.Cleanup(server.Close)
	return server.URL + "/" + filepath.Base(fixture), requests, func() { close(released) }
}

func TestSignalDuringIndexingLeavesNoServer(t *testing.T) {
	url, asked, release := stalling(t, "archives/gnu.tar")
	defer release()
	point := mountPoint(t)
	cmd := command(t, "arrayfs", "mount", url, point)
	said, err := cmd.StderrPipe()
	check(t, err, cmd.Start())
	<-asked
	check(t, cmd.Process.Signal(syscall.SIGTERM))
	_, err = io.ReadAll(said) // it ends once the child is gone too
	check(t, err)
	_ = cmd.Wait()
	if got, want := cmd.ProcessState.ExitCode(), 128+int(syscall.SIGTERM); got != want {
		t.Errorf("exit status %d, want %d", got, want)
	}
	if _, left := mounts.At(point); left {
		t.Error("it is mounted")
	}
}

func TestDfShowsTheSizeOfAFolderStore(t *testing.T) {
	const size = 4 << 20
	store := writeAll(t, contents{".zarray": zarrayOf("2, 2", "2, 2"), "0.0": make([]byte, size)})
	var disk syscall.Statfs_t
	check(t, syscall.Statfs(mounted(t, store), &disk))
	if got := int64(disk.Blocks) * int64(disk.Bsize); got < size || got > 2*size { //nolint:unconvert // Bsize is narrower on macOS
		t.Errorf("df shows %d bytes, want about %d", got, size)
	}
}
