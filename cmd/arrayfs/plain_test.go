package main

import (
	"bytes"
	"image"
	"image/png"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/arrayfs/arrayfs/internal/testenv"
)

func TestPlainFilesMatchTheReferenceLibraries(t *testing.T) {
	for _, group := range []string{"Views", "Text", "Pictures", "Video"} {
		t.Run(group, func(t *testing.T) {
			python, sources := testenv.Clients(t, "h5py", "PIL", "scipy", "soundfile"), t.TempDir()
			if group == "Video" {
				testenv.Program(t, "ffmpeg")
			}
			script := testenv.Path("cmd/arrayfs/testdata/plain_files.py")
			if out, err := exec.Command(python, script, sources, mounted(t, sources), group).CombinedOutput(); err != nil {
				t.Errorf("%v\n%s", err, out)
			}
		})
	}
}

func TestOwnerFlagsApplyToEveryFile(t *testing.T) {
	sources := t.TempDir()
	writeFile(t, filepath.Join(sources, "run"), nil)
	check(t, os.Chmod(sources, 0o775), os.Chmod(filepath.Join(sources, "run"), 0o767), os.Symlink("run", filepath.Join(sources, "link")))
	point := mounted(t, "--uid", "1234", "--gid", "0", "--umask", "027", sources)
	for name, want := range map[string]fs.FileMode{".": 0o750, "run": 0o740, "run.bytes/data.txt": 0o640, "link": 0o777} {
		info, err := os.Lstat(filepath.Join(point, name))
		check(t, err)
		if owner := info.Sys().(*syscall.Stat_t); owner.Uid != 1234 || owner.Gid != 0 || info.Mode().Perm() != want {
			t.Errorf("%s belongs to %d:%d with mode %v, want 1234:0 and %v", name, owner.Uid, owner.Gid, info.Mode(), want)
		}
	}
	for _, flag := range []string{"--uid=-1", "--uid=4294967295", "--gid=staff", "--umask=8", "--umask=1000"} {
		if newMount().Flags().Parse([]string{flag}) == nil {
			t.Errorf("%s is accepted", flag)
		}
	}
}

func TestInfoNamesThePicturesInRows(t *testing.T) {
	var picture bytes.Buffer
	check(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 4, 4))))
	rows := "rows.bytes/reshape/3," + strconv.Itoa(picture.Len())
	source := filepath.Dir(writeOne(t, "rows", bytes.Repeat(picture.Bytes(), 3)))
	_, paths, _ := strings.Cut(arrayfs(t, "info", source, "--path", rows).succeeded(t), "paths to try")
	if !strings.Contains(paths, "items/00000000.png") || strings.Contains(paths, "data.png") {
		t.Errorf("the paths to try are %s", paths)
	}
}
