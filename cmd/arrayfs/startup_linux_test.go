package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/arrayfs/arrayfs/internal/testenv"
)

func TestAURLsSecretsLeaveTheCommandLine(t *testing.T) {
	testenv.FUSE(t)
	server := serveFile(t, "a.tar", tarOf(contents{"a": []byte("a")}))
	url := strings.Replace(server.url, "//", "//user:hunter2@", 1) + "?token=hunter2"
	// The command's parent is the server, whose parent is the supervisor.
	const script = `cat /proc/$PPID/cmdline /proc/$(awk '/^PPid/ {print $2}' /proc/$PPID/status)/cmdline`
	shown := arrayfs(t, "run", url, "--", "sh", "-c", script).succeeded(t)
	shown += readText(t, fmt.Sprintf("/proc/%d/cmdline", statusAt(t, mounted(t, url)).PID))
	if strings.Contains(shown, "hunter2") || strings.Count(shown, server.url) != 3 {
		t.Errorf("ps shows %q", shown)
	}
}

func TestTooFewDescriptorsGiveAMessage(t *testing.T) {
	got := finish(t, command(t, "sh", "-c", "ulimit -n 8 && exec arrayfs --version"))
	if got.status != exitFailure || !strings.Contains(got.stderr, "ulimit -n") {
		t.Errorf("%+v", got)
	}
}

func TestMountingWithoutProcSaysSo(t *testing.T) {
	testenv.Root(t)
	for _, args := range []string{`mount "$0" "$1"`, `mount -f "$0" "$1"`, `run "$0" -- true`} {
		script := "mount -t tmpfs none /proc && exec arrayfs " + args
		got := finish(t, command(t, "unshare", "--mount", "sh", "-c", script, runSource, mountPoint(t)))
		if got.status != exitCannotMount || !strings.Contains(got.stderr, "mount -t proc") {
			t.Errorf("%s: %+v", args, got)
		}
	}
}
