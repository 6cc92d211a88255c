// Package testenv finds what tests need from the machine. Where it is missing
// a test skips and says so, but under CI it fails.
package testenv

import (
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Missing ends a test that cannot run without what.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf("needs %s", what)
	}
	t.Skipf("needs %s", what)
}

// Program returns the path of a program, such as ffmpeg.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, name+" on PATH")
	}
	return path
}

// Python returns an interpreter that has the modules: the one that
// ARRAYFS_TEST_PYTHON names, else python3.
func Python(t testing.TB, modules ...string) string {
	t.Helper()
	return pythonIn(t, "ARRAYFS_TEST_PYTHON", modules)
}

// Clients is Python for the environment of client libraries, which ARRAYFS_TEST_CLIENTS names.
func Clients(t testing.TB, modules ...string) string {
	t.Helper()
	return pythonIn(t, "ARRAYFS_TEST_CLIENTS", modules)
}

func pythonIn(t testing.TB, variable string, modules []string) string {
	t.Helper()
	python := os.Getenv(variable)
	if python == "" {
		python = Program(t, "python3")
	}
	const probe = "import importlib.util, sys; sys.exit(not all(map(importlib.util.find_spec, sys.argv[1:])))"
	if exec.Command(python, append([]string{"-c", probe}, modules...)...).Run() != nil {
		Missing(t, "a Python with "+strings.Join(modules, ", ")+"; name it in "+variable)
	}
	return python
}

// Server returns the URL of the server that scripts/NAME-server started: "s3", "gcs" or "azure".
func Server(t testing.TB, name string) string {
	t.Helper()
	url := os.Getenv("ARRAYFS_TEST_" + strings.ToUpper(name))
	if url == "" {
		Missing(t, "a server; run the tests under scripts/"+name+"-server")
	}
	return url
}

// Testdata returns the absolute path of a fixture.
func Testdata(elem ...string) string {
	return Path(append([]string{"testdata"}, elem...)...)
}

// ReadTestdata returns the content of a fixture.
func ReadTestdata(t testing.TB, elem ...string) []byte {
	t.Helper()
	data, err := os.ReadFile(Testdata(elem...))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// Path returns the absolute path of a file of the project.
func Path(elem ...string) string {
	return filepath.Join(append([]string{moduleRoot}, elem...)...)
}

// moduleRoot is found at the start, while a test still runs in its package's directory.
var moduleRoot = func() string {
	dir, _ := os.Getwd()
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	return dir
}()

// RunWithOwnCache is the TestMain of a package whose tests would save indexes in the user's cache.
func RunWithOwnCache(m *testing.M) {
	dir, err := os.MkdirTemp("", "arrayfs-test-")
	if err == nil {
		err = os.Setenv("XDG_CACHE_HOME", dir)
	}
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	m.Run()
}
