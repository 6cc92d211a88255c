package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// OnReadOnlyFileSystem returns the path of a file with content, on a new file system that nobody can write to.
func OnReadOnlyFileSystem(t testing.TB, name string, content []byte) string {
	t.Helper()
	Root(t)
	dir := t.TempDir()
	run := func(program string, args ...string) {
		if said, err := exec.Command(program, append(args, dir)...).CombinedOutput(); err != nil {
			t.Fatalf("%s: %v: %s", program, err, said)
		}
	}
	run("mount", "-t", "tmpfs", "none")
	t.Cleanup(func() { run("umount", "--lazy") })
	name = filepath.Join(dir, name)
	if err := os.WriteFile(name, content, 0o644); err != nil {
		t.Fatal(err)
	}
	run("mount", "-o", "remount,ro")
	return name
}
