package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/arrayfs/arrayfs/internal/testenv"
)

const runSource = "streams/one.tar.gz"

// A runningScript is `arrayfs run` around a shell script, in its own process group.
type runningScript struct {
	*exec.Cmd
	temp   string
	input  io.WriteCloser
	output *bufio.Reader
}

// runScript gives the script the mount point as $1.
func runScript(t *testing.T, script string) runningScript {
	t.Helper()
	testenv.FUSE(t)
	r := runningScript{Cmd: command(t, "arrayfs", "run", runSource, "--", "sh", "-c", script, "sh", "{}"), temp: t.TempDir()}
	r.Env, r.Stderr, r.SysProcAttr = append(os.Environ(), "TMPDIR="+r.temp), t.Output(), &syscall.SysProcAttr{Setpgid: true}
	r.input, _ = r.StdinPipe()
	output, _ := r.StdoutPipe()
	r.output = bufio.NewReader(output)
	if err := r.Start(); err != nil {
		t.Fatal(err)
	}
	return r
}

func (r runningScript) line(t *testing.T) string {
	t.Helper()
	line, err := r.output.ReadString('\n')
	if err != nil {
		t.Fatalf("the script said %q and ended", line)
	}
	return strings.TrimSpace(line)
}

// ends waits for every process that holds the output, and checks what they leave.
func (r runningScript) ends(t *testing.T, wantOutput string, wantStatus int) {
	t.Helper()
	rest, _ := io.ReadAll(r.output)
	_ = r.Wait()
	if status := r.ProcessState.ExitCode(); status != wantStatus || strings.TrimSpace(string(rest)) != wantOutput {
		t.Errorf("status %d and %q, want %d and %q", status, rest, wantStatus, wantOutput)
	}
	table, _ := os.ReadFile("/proc/self/mountinfo")
	if left, _ := os.ReadDir(r.temp); len(left) > 0 || strings.Contains(string(table), r.temp) {
		t.Errorf("%v is left behind", left)
	}
}

func TestRunPassesOnStreamsAndStatus(t *testing.T) {
	r := runScript(t, `test "$1" = "$ARRAYFS_MOUNT" && read name && cd "$1/files" && wc -c <"$name"; exit 42`)
	fmt.Fprintln(r.input, "a.txt")
	r.ends(t, "2000", 42)
}

func TestRunPassesOnDescriptorsAndNoneOfItsOwn(t *testing.T) {
	testenv.FUSE(t)
	const script = `echo given | "$@" sh -c 'cat <&3; ls /proc/$$/fd; env | grep _ARRAYFS_; true' 3<&0`
	want := finish(t, command(t, "sh", "-c", script, "sh")).succeeded(t)
	if got := finish(t, command(t, "sh", "-c", script, "sh", "arrayfs", "run", runSource, "--")).succeeded(t); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestRunIsPrivate(t *testing.T) {
	testenv.Root(t)
	r := runScript(t, `echo "$1"; read end; ls "$1/files"`)
	if seen, err := os.ReadDir(r.line(t)); err != nil || len(seen) > 0 {
		t.Errorf("another process sees %v, %v", seen, err)
	}
	r.input.Close()
	r.ends(t, "a.txt\nb.txt\nc.txt", 0)
}

func TestRunServesACommandThatHandlesASignal(t *testing.T) {
	for _, s := range relayed {
		t.Run(s.String(), func(t *testing.T) {
			r := runScript(t, fmt.Sprintf(`trap 'wc -c <"$1/files/c.txt"; exit 7' %d; echo; while :; do sleep 0.05; done`, s))
			r.line(t)
			_ = r.Process.Signal(s)
			r.ends(t, "3000", 7)
		})
	}
}

func TestRunDoesNotRepeatCtrlC(t *testing.T) {
	r := runScript(t, `trap 'echo interrupted' INT; trap 'exit 0' TERM; echo; while :; do sleep 0.05; done`)
	r.line(t)
	// While the supervisor is stopped, the script and the server have their own first.
	_ = r.Process.Signal(syscall.SIGSTOP)
	_ = syscall.Kill(-r.Process.Pid, syscall.SIGINT)
	r.line(t)
	_ = r.Process.Signal(syscall.SIGCONT)
	_ = r.Process.Signal(syscall.SIGTERM)
	r.ends(t, "", 0)
}

func TestRunLeavesNothingWhoeverIsKilled(t *testing.T) {
	for victim, status := range map[string]int{"supervisor": -1, "server": 137, "command": 137} {
		t.Run(victim, func(t *testing.T) {
			r := runScript(t, `cd "$1"; echo $PPID; echo $$; exec sleep 1000`)
			pids := map[string]int{"supervisor": r.Process.Pid}
			for _, name := range []string{"server", "command"} {
				if pids[name], _ = strconv.Atoi(r.line(t)); pids[name] <= 1 {
					t.Fatalf("the %s has no process id", name)
				}
			}
			_ = syscall.Kill(pids[victim], syscall.SIGKILL)
			r.ends(t, "", status)
		})
	}
}

func TestRunServesADamagedSourceOnlyIfAsked(t *testing.T) {
	testenv.FUSE(t)
	arrayfs(t, "run", "--strict=false", "streams/cut-blocks.tar.gz", "--", "test", "-d", "{}/files").succeeded(t)
}

func TestRunRefuses(t *testing.T) {
	testenv.FUSE(t)
	for _, c := range []struct {
		args, says string
		status     int
	}{
		{runSource + " echo", "then --", exitUsage},
		{runSource + " --", "COMMAND", exitUsage},
		{"-- echo", "SOURCE", exitUsage},
		{"absent.tar -- echo", "absent.tar", exitUnsupported},
		{"streams/cut-blocks.tar.gz -- echo", "cut short", exitDamaged},
		{runSource + " -- no-such-program", "no-such-program", exitNotFound},
		{runSource + " -- ./streams.jsonl", "permission denied", exitCannotRun},
	} {
		temp := t.TempDir()
		cmd := command(t, "arrayfs", strings.Fields("run "+c.args)...)
		cmd.Env = append(os.Environ(), "TMPDIR="+temp)
		got := finish(t, cmd)
		if left, _ := os.ReadDir(temp); got.status != c.status || !strings.Contains(got.stderr, c.says) || got.stdout != "" || len(left) > 0 {
			t.Errorf("run %s: %+v, and %v is left", c.args, got, left)
		}
	}
}

// asOrdinaryUser runs its arguments in $HOME, in a mount namespace with a
// /dev/fuse of its own that anyone may open. It lists what they leave.
const asOrdinaryUser = `set -e
mount -t tmpfs -o mode=777 home "$HOME"
cp "$(command -v arrayfs)" "$SOURCE" "$HOME"
cd "$HOME"
chmod a+rx ./*
mkdir -m 1777 temp
mknod -m 666 fuse c 10 229
mount --bind fuse /dev/fuse
eval "$PREPARE"
TMPDIR=$HOME/temp setpriv --reuid 65534 --regid 65534 --clear-groups "$@"
ls temp`

func TestRunAsAnOrdinaryUser(t *testing.T) {
	testenv.Root(t)
	helper := testenv.Program(t, "fusermount3")
	const report = `wc -c <{}/files/a.txt; id -u; awk '{print $3}' /proc/self/uid_map; awk '/CapEff/ {print $2 + 0}' /proc/self/status`
	const inNamespace, outside = "2000 65534 1 0", "2000 65534 4294967295 0"
	for name, c := range map[string]struct{ prepare, flag, want string }{
		"through fusermount3":    {"", "--", outside},
		"with no fusermount3":    {"mount --bind /dev/null " + helper, "--", inNamespace},
		"one that is not setuid": {"install " + helper + " plain; mount --bind plain " + helper, "--", inNamespace},
		"one of another owner":   {"install -m 4755 -o 1 " + helper + " other; mount --bind other " + helper, "--", inNamespace},
		"with no new privileges": {"", "--no-new-privs", inNamespace},
	} {
		t.Run(name, func(t *testing.T) {
			home := t.TempDir()
			if err := os.Chmod(filepath.Dir(home), 0o755); err != nil {
				t.Fatal(err)
			}
			cmd := command(t, "unshare", "--mount", "sh", "-c", asOrdinaryUser, "sh",
				c.flag, "./arrayfs", "run", filepath.Base(runSource), "--", "sh", "-c", report)
			cmd.Env = append(os.Environ(), "HOME="+home, "XDG_CACHE_HOME="+home, "SOURCE="+runSource, "PREPARE="+c.prepare)
			if got := strings.Join(strings.Fields(finish(t, cmd).succeeded(t)), " "); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}
