package main

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"unicode"
	"unicode/utf8"

	"golang.org/x/sys/unix"

	"github.com/arrayfs/arrayfs/internal/testenv"
)

func TestAMountIsReadOnlyNosuidAndNodev(t *testing.T) {
	t.Parallel()
	point := mounted(t, writeOne(t, "a.tar", tarOf(contents{"a.txt": []byte("a")})))
	var status unix.Statfs_t
	check(t, unix.Statfs(point, &status))
	if want := int64(unix.ST_RDONLY | unix.ST_NOSUID | unix.ST_NODEV); status.Flags&want != want {
		t.Errorf("the mount's flags are %#x, want %#x among them", status.Flags, want)
	}
	old, fresh := filepath.Join(point, "files/a.txt"), filepath.Join(point, "files/new")
	for what, err := range map[string]error{
		"write": os.WriteFile(old, nil, 0), "create": os.WriteFile(fresh, nil, 0o644), "truncate": os.Truncate(old, 0),
		"mkdir": os.Mkdir(fresh, 0o755), "unlink": unix.Unlink(old), "rename": os.Rename(old, fresh), "chmod": os.Chmod(old, 0),
		"link": os.Link(old, fresh), "symlink": os.Symlink(old, fresh), "setxattr": unix.Setxattr(old, "user.a", nil, 0),
	} {
		if !errors.Is(err, syscall.EROFS) {
			t.Errorf("%s gives %v, want EROFS", what, err)
		}
	}
}

func TestOtherUsersNeedAllowOtherAndTheMode(t *testing.T) {
	t.Parallel()
	testenv.Root(t)
	name := writeOne(t, "a.tar", tarOf(nil,
		tar.Header{Name: "public", Mode: 0o644, Size: 1}, tar.Header{Name: "private", Mode: 0o600, Size: 1},
		tar.Header{Name: "closed/", Mode: 0o700, Typeflag: tar.TypeDir}, tar.Header{Name: "closed/public", Mode: 0o644, Size: 1},
		tar.Header{Name: "secret.txt", Mode: 0o600, Size: 1}))
	for flag, allowed := range map[string][]string{"--allow-other=false": nil, "--allow-other=true": {"files/public"}} {
		point := mounted(t, flag, name)
		check(t, errors.Join(os.Chmod(filepath.Dir(point), 0o755), os.Chmod(filepath.Dir(filepath.Dir(point)), 0o755)))
		for _, file := range []string{"files/public", "files/private", "files/closed/public", "samples/00000000/sample.txt"} {
			cat := command(t, "cat", filepath.Join(point, file))
			cat.Dir, cat.Env = "/", []string{"LC_ALL=C"}
			cat.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
			got := finish(t, cat)
			if want := slices.Contains(allowed, file); (got.status == 0) != want || !want && !strings.Contains(got.stderr, "Permission denied") {
				t.Errorf("%s: another user's cat of %s gives %+v", flag, file, got)
			}
		}
	}
}

func TestCachesArePrivateWhateverTheUmask(t *testing.T) {
	cache := ownCache(t)
	server, want := cachedSource(t)
	point := mountPoint(t)
	finish(t, command(t, "sh", "-c", `umask 0 && exec arrayfs mount "$@"`, "sh", server.url, point)).succeeded(t)
	checkFiles(t, os.DirFS(point), want, false)
	kinds := map[string]bool{}
	check(t, fs.WalkDir(os.DirFS(filepath.Join(cache, "arrayfs")), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if info, err := entry.Info(); err == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", name, info.Mode())
		}
		if kind, _, isBelow := strings.Cut(name, "/"); isBelow {
			kinds[kind] = true
		}
		return nil
	}))
	if !kinds["indexes"] || !kinds["blocks"] || !kinds["logs"] {
		t.Errorf("the cache holds only %v", kinds)
	}
}

// Each dataset names a sound file outside itself. That is refused unless
// --follow-links is given, which shows that the path would work.
func TestNoDatasetReadsOutsideItsSource(t *testing.T) {
	t.Parallel()
	secret := []byte("secret")
	dir := writeAll(t, contents{
		"outside/chunk": gzipOf(secret), "outside/a.npy": npyOf("'|u1'", "6,", secret), "outside/array/.zarray": zarrayOf("6", "6"),
		"outside/array/0": gzipOf(secret), "outside/scan.raw": bytes.Repeat([]byte("secret.."), 130*128*4/8*2),
		"chunk.zarr/.zarray": zarrayOf("6", "6"), "child.zarr/.zgroup": []byte(`{"zarr_format": 2}`), "folder/other.txt": nil,
		"stack/0.npy":       npyOf("'|u1'", "6,", make([]byte, 6)),
		"empad/acquire.xml": readFile(t, testenv.Testdata("detectors/empad/acquire.xml")),
	})
	outside := filepath.Join(dir, "outside")
	for link, target := range map[string]string{
		"chunk.zarr/0": "../outside/chunk", "child.zarr/child": outside + "/array", "folder/a.npy": "../outside/a.npy",
		"stack/1.npy": outside + "/a.npy", "empad/scan_x2_y1.raw": "../outside/scan.raw",
	} {
		check(t, os.Symlink(target, filepath.Join(dir, link)))
	}
	writeFile(t, filepath.Join(dir, "links.tar"), tarOf(contents{"z.zarr/.zarray": zarrayOf("6", "6")},
		symlinkHeader("absolute", outside+"/a.npy"), symlinkHeader("relative.npy", "../../outside/a.npy"), symlinkHeader("z.zarr/0", outside+"/chunk"),
		tar.Header{Typeflag: tar.TypeLink, Name: "hard", Linkname: outside + "/a.npy"}))
	for _, c := range []struct {
		args     string
		followed bool
	}{
		{"chunk.zarr --path data.raw", true},
		{"child.zarr --path child/data.raw", true},
		{"child.zarr --path ..~2Foutside~2Farray/data.raw", false},
		{"child.zarr --path ~2E.~2Foutside~2Farray/data.raw", false},
		{"folder --path a.npy", true},
		{"folder --path a.npy.d/data.raw", true},
		{"folder --path ../outside/a.npy", false},
		{"stack --stack --path data.raw", true},
		{"empad/acquire.xml --path data.raw", true},
		{"links.tar --path files/absolute", false},
		{"links.tar --path files/relative.npy.d/data.raw", false},
		{"links.tar --path files/z.zarr.d/data.raw", false},
		{"links.tar --path files/hard", false},
	} {
		for _, follow := range []bool{false, true} {
			cat := command(t, "arrayfs", append([]string{"cat", fmt.Sprint("--follow-links=", follow)}, strings.Fields(c.args)...)...)
			cat.Dir = dir
			got := finish(t, cat)
			if want := follow && c.followed; strings.Contains(got.stdout, string(secret)) != want || (got.status == 0) != want {
				t.Errorf("%s exits %d with %.20q and %q", cat.Args, got.status, got.stdout, got.stderr)
			}
		}
	}
}

func TestExportWritesNothingOutsideItsTarget(t *testing.T) {
	t.Parallel()
	dir := writeAll(t, contents{"outside/kept": []byte("kept")})
	outside, target, evil := filepath.Join(dir, "outside"), filepath.Join(dir, "target"), []byte("evil")
	// The first export leaves links, through which the second would write.
	for _, archive := range [][]byte{
		tarOf(contents{"../outside/up": evil, outside + "/absolute": evil, "both/through": evil},
			symlinkHeader("both", outside), symlinkHeader("dir", "../outside"), symlinkHeader("file", outside+"/kept")),
		tarOf(contents{"dir/through": evil, "dir/kept": evil, "file": evil}),
	} {
		arrayfs(t, "export", writeOne(t, "a.tar", archive), "--path", "files", target)
		entries, err := os.ReadDir(outside)
		if check(t, err); len(entries) != 1 || string(readFile(t, filepath.Join(outside, "kept"))) != "kept" {
			t.Fatalf("the directory outside now holds %v", entries)
		}
		checkFiles(t, os.DirFS(target), contents{"both/through": evil}, false)
	}
}

// onTerminal returns all that a command shows on a terminal.
func onTerminal(t *testing.T, args ...string) string {
	screen, err := os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0)
	if err != nil {
		testenv.Missing(t, "a pseudo-terminal")
	}
	defer screen.Close()
	number, err := unix.IoctlGetInt(int(screen.Fd()), unix.TIOCGPTN)
	check(t, errors.Join(err, unix.IoctlSetPointerInt(int(screen.Fd()), unix.TIOCSPTLCK, 0)))
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|syscall.O_NOCTTY, 0)
	check(t, err)
	check(t, unix.IoctlSetWinsize(int(screen.Fd()), unix.TIOCSWINSZ, &unix.Winsize{Row: 24, Col: 100}))
	cmd := command(t, "arrayfs", args...)
	cmd.Stdout, cmd.Stderr = terminal, terminal
	check(t, errors.Join(cmd.Start(), terminal.Close()))
	shown, _ := io.ReadAll(screen) // it ends in EIO
	_ = cmd.Wait()                 // some commands are meant to fail
	return string(shown)
}

func TestControlCharactersInNamesReachNoTerminal(t *testing.T) {
	t.Parallel()
	const name = "\x1b]0;title\x07\b\x7f\u009b2J\x9bMARK"
	whole := tarOf(contents{"../" + name: nil, name + "." + name: nil, "z" + name + ".txt": noise("cut", 2000)}, symlinkHeader("link", name))
	dir := writeAll(t, contents{name + ".tar": whole[:len(whole)-2000]})
	source, point, log := filepath.Join(dir, name+".tar"), mountPoint(t), filepath.Join(t.TempDir(), "log")
	checkShown := func(what, shown string) {

		if text := strings.NewReplacer("\r\n", " ", "\n", " ").Replace(shown); strings.ContainsFunc(text, unicode.IsControl) || !utf8.ValidString(text) || !strings.Contains(text, "MARK") {
			t.Errorf("%s shows %q", what, shown)
		}
	}
	for _, args := range [][]string{
		{"ls", "-l", source, "--path", "files"}, {"ls", dir}, {"cat", source, "--path", "files/z" + name + ".txt"},
		{"info", source}, {"info", "--json", source}, {"info", dir}, {"verify", source}, {"verify", "--json", source},
		{"export", source, filepath.Join(t.TempDir(), "out")}, {"mount", "--log-file", log, source, point},
		{"status", point}, {"status", "--json", point},
	} {
		checkShown(fmt.Sprintf("%.12q", args), onTerminal(t, args...))
		_, _ = os.ReadFile(filepath.Join(point, "files/z"+name+".txt")) // once it is mounted, this fails and is logged
	}
	checkShown("the log", string(readFile(t, log)))
}
