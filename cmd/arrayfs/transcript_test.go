package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/arrayfs/arrayfs/internal/mounts"
	"github.com/arrayfs/arrayfs/internal/testenv"
)

// A transcript is the console blocks of a Markdown page, run as one bash
// session. CONTRIBUTING.md gives the rules.
type transcript []step

type step struct {
	line            int
	command, output string
}

func readTranscript(t *testing.T, page string) (steps transcript) {
	text, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	inside, continued := false, false
	for i, line := range strings.Split(string(text), "\n") {
		switch command, isCommand := strings.CutPrefix(line, "$ "); {
		case strings.HasPrefix(line, "```"):
			inside = line == "```console"
		case inside && continued:
			steps[len(steps)-1].command += "\n" + line
		case inside && isCommand:
			steps = append(steps, step{line: i + 1, command: command})
			continued = true
		case inside && steps == nil:
			t.Fatalf("%s:%d: a console block starts with a command", page, i+1)
		case inside:
			steps[len(steps)-1].output += line + "\n"
		}
		continued = continued && strings.HasSuffix(line, `\`)
	}
	return steps
}

// endOfStep separates the steps' outputs, and is followed by an exit status.
const endOfStep = "\x1e"

// run plays the transcript in an empty directory. shell is a command that ends in bash.
func (steps transcript) run(t *testing.T, page string, shell ...string) {
	scratch := newScratch(t)
	var script strings.Builder
	fmt.Fprintf(&script, "exec </dev/null >%q 2>&1\n", scratch+"/output")
	for _, s := range steps {
		fmt.Fprintf(&script, "%s\necho \"%s$?%[2]s\"\n", strings.ReplaceAll(s.command, "/tmp/", scratch+"/tmp/"), endOfStep)
	}
	provide(t, scratch, script.String())
	cmd := command(t, shell[0], append(shell[1:], "-c", script.String())...)
	cmd.Dir = scratch + "/work"
	cmd.Env = append(cmd.Environ(), "PATH="+scratch+"/bin:"+os.Getenv("PATH"), "TMPDIR="+scratch+"/tmp", "XDG_CACHE_HOME="+scratch+"/tmp/cache",
		"LC_ALL=C.UTF-8", "TZ=UTC", "PYTHONDONTWRITEBYTECODE=1")
	ended := finish(t, cmd)

	output, _ := os.ReadFile(scratch + "/output")
	parts := strings.Split(strings.ReplaceAll(string(output), scratch+"/tmp/", "/tmp/"), endOfStep)
	for i, s := range steps {
		if 2*i+1 >= len(parts) {
			t.Fatalf("%s:%d: the session ended at\n$ %s\n%s%s", page, s.line, s.command, parts[len(parts)-1], ended.stderr)
		}
		got, status := parts[2*i], parts[2*i+1]
		if !matches(s.output, got) || status != "0" && !strings.Contains(s.output, "arrayfs: ") {
			t.Errorf("%s:%d:\n$ %s\n%s\nexit status %s; the page has:\n%s", page, s.line, s.command, strings.TrimSpace(got), status, s.output)
		}
	}
}

// newScratch makes the directories of a session, and afterwards unmounts what it left.
func newScratch(t *testing.T) string {
	scratch, err := filepath.EvalSymlinks(t.TempDir())
	for _, name := range []string{"work", "tmp", "bin"} {
		check(t, err, os.Mkdir(filepath.Join(scratch, name), 0o755))
	}
	for _, name := range []string{"testdata", "examples"} {
		check(t, os.Symlink(testenv.Path(name), filepath.Join(scratch, "work", name)))
	}
	t.Cleanup(func() {
		entries, _ := mounts.List()
		for _, entry := range entries {
			if strings.HasPrefix(entry.Point, scratch+"/") {
				check(t, entry.Unmount(true))
			}
		}
	})
	return scratch
}

// provide asks the machine for what a script mentions.
func provide(t *testing.T, scratch, script string) {
	mentions := func(pattern string) bool { return regexp.MustCompile(`\b(` + pattern + `)\b`).MatchString(script) }
	if mentions("arrayfs (mount|run)") {
		testenv.FUSE(t)
	}
	for _, program := range []string{"ffmpeg", "rsync", "cc", "gfortran", "systemd-analyze", "fuse-overlayfs"} {
		if mentions(program) {
			testenv.Program(t, program)
		}
	}
	if mentions("python") {
		modules := []string{"numpy"}
		for module, pattern := range map[string]string{"torch": "torch|torchrun|dataloader", "PIL": "PIL|dataloader|pictures|torchrun", "webdataset": "torchrun", "tifffile": "tifffile|pictures", "distributed": "dask"} {
			if mentions(pattern) {
				modules = append(modules, module)
			}
		}
		python := testenv.Python(t, modules...)
		for name, args := range map[string]string{"python": "", "torchrun": "-m torch.distributed.run"} {
			check(t, os.WriteFile(scratch+"/bin/"+name, fmt.Appendf(nil, "#!/bin/sh\nexec %q %s \"$@\"\n", python, args), 0o755))
		}
	}
}

// matches ignores the amount of white space, and lets "..." stand for any text.
func matches(want, got string) bool {
	squeeze := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	pattern := regexp.MustCompile(` ?(\\\.){3} ?`).ReplaceAllString(regexp.QuoteMeta(squeeze(want)), ".*")
	return regexp.MustCompile("^" + pattern + "$").MatchString(strings.ToValidUTF8(squeeze(got), "?"))
}

func TestMatches(t *testing.T) {
	for _, c := range []struct {
		want, got string
		ok        bool
	}{
		{"a  b\n", "a\nb\n", true},
		{"a\n...\nz\n", "a\nb\nc\nz\n", true},
		{"a\n...\n", "a\n", true},
		{"a.b", "axb", false},
		{"a", "a b", false},
		{"", "a", false},
	} {
		if matches(c.want, c.got) != c.ok {
			t.Errorf("%+v", c)
		}
	}
}

// playAll runs a subtest for each page that has a transcript.
func playAll(t *testing.T, pages []string, shell ...string) {
	for _, page := range pages {
		if steps := readTranscript(t, page); steps != nil {
			t.Run(strings.TrimSuffix(filepath.Base(page), ".md"), func(t *testing.T) {
				t.Parallel()
				steps.run(t, page, shell...)
			})
		}
	}
}

func transcripts(t *testing.T, folder string) []string {
	pages, _ := filepath.Glob(filepath.Join("testdata", folder, "*.md"))
	if pages == nil {
		t.Fatal("no transcripts in", folder)
	}
	return pages
}

func TestCommands(t *testing.T) { playAll(t, transcripts(t, "commands"), "bash") }

func TestClients(t *testing.T) { playAll(t, transcripts(t, "clients"), "bash") }

// TestSystem changes /sbin, /etc and /dev, but only in namespaces that end with each session.
func TestSystem(t *testing.T) {
	testenv.Root(t)
	testenv.Program(t, "fusermount3")
	testenv.Program(t, "setpriv")
	setUp, err := filepath.Abs("testdata/system/set-up.sh")
	check(t, err)
	playAll(t, transcripts(t, "system"), testenv.Program(t, "unshare"), "--mount", "--pid", "--fork", "--kill-child", "--mount-proc", "bash", setUp, "bash")
}
