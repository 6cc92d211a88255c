package main

import (
	"archive/tar"
	"bytes"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/sirupsen/logrus"

	"github.com/arrayfs/arrayfs/internal/testenv"
)

func TestPrintable(t *testing.T) {
	for text, want := range map[string]string{
		"plain, größe 日本":    "plain, größe 日本",
		"\x1b[2J\a\r\n\t":    `\x1b[2J\a\r\n\t`,
		"\u009b\u202e\x7f":   `\u009b\u202e\x7f`,
		"not \xff\x9b UTF-8": `not \xff\x9b UTF-8`,
	} {
		if got := printable(text); got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}

// onTerminal runs a shell command whose output is a pseudo-terminal.
func onTerminal(t *testing.T, line string) string {
	testenv.FUSE(t) // this is the script(1) of Linux
	return finish(t, command(t, testenv.Program(t, "script"), "--quiet", "--command", line, os.DevNull)).stdout
}

func TestControlCharactersNeverReachTheTerminal(t *testing.T) {
	const name = "x\x1b[2J\a\u009b\xffy"
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	for _, member := range []string{name + "." + name, "../" + name, "cut." + name + ".gz"} {
		check(t, w.WriteHeader(&tar.Header{Name: member, Size: int64(len(name)), Mode: 0o644, Format: tar.FormatGNU}))
		_, err := w.Write([]byte(name))
		check(t, err)
	}
	check(t, w.WriteHeader(&tar.Header{Name: "link", Linkname: name, Typeflag: tar.TypeSymlink, Format: tar.FormatGNU}),
		w.WriteHeader(&tar.Header{Name: "short" + name, Size: 5000, Format: tar.FormatGNU}))
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, name+".tar"), archive.Bytes(), 0o644))
	t.Setenv("D", dir)
	t.Setenv("M", mountPoint(t))
	for _, line := range []string{
		`arrayfs ls -l "$D"/*.tar --path files`,
		`arrayfs info "$D"/*.tar`,
		`arrayfs info "$D"`,
		`arrayfs info --json "$D"/*.tar`,
		`arrayfs verify "$D"/*.tar`,
		`arrayfs verify --json "$D"/*.tar`,
		`arrayfs export "$D"/*.tar "$M.out"`,
		`arrayfs cat "$D"/*.tar --path "$(ls "$D" | cat)"`,
		`arrayfs mount --log-file "$M.log" "$D"/*.tar "$M"; cat "$M"/files/short* 2>/dev/null; arrayfs status "$M"; arrayfs status --json "$M"; cat "$M.log"`,
	} {
		got := onTerminal(t, line)
		acts := func(r rune) bool { return unicode.IsControl(r) && r != '\r' && r != '\n' }
		if !strings.Contains(got, "[2J") || !utf8.ValidString(got) || strings.ContainsFunc(got, acts) {
			t.Errorf("%s:\n%q", line, got)
		}
	}
}

func TestProgressIsLinesWithoutATerminal(t *testing.T) {
	var said bytes.Buffer
	log := newLog()
	log.SetOutput(&said)
	for _, c := range []struct {
		age         time.Duration
		level       logrus.Level
		done, total int64
		want        string
	}{
		{-time.Hour, logrus.InfoLevel, 1 << 20, 4 << 20, ""},
		{time.Hour, logrus.WarnLevel, 1 << 20, 4 << 20, ""},
		{time.Hour, logrus.InfoLevel, 1 << 20, 4 << 20, "arrayfs: indexing: 1.0 MiB of 4.0 MiB, ... B/s"},
		{time.Hour, logrus.InfoLevel, 1 << 20, 0, "arrayfs: indexing: 1.0 MiB, ... B/s"},
	} {
		said.Reset()
		log.SetLevel(c.level)
		p := &progress{what: "indexing", log: log, started: time.Now().Add(-c.age), next: time.Now().Add(-c.age)}
		p.update(c.done, c.total)
		p.end()
		if !matches(c.want, said.String()) {
			t.Errorf("%+v: got %q", c, said.String())
		}
	}
}

func TestProgressIsABarOnATerminal(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet && !strings.HasPrefix(r.Header.Get("Range"), "bytes=0-") {
			time.Sleep(2 * quietFor)
		}
		http.ServeContent(w, r, "", time.Unix(1e9, 0), bytes.NewReader(make([]byte, 8<<20)))
	}))
	defer server.Close()
	const flags = " --disk-cache-size 0 --format raw --raw-dtype u1 --sig-shape 1024,1024 --path data.raw "
	got := onTerminal(t, "stty cols 100 rows 24; arrayfs export "+server.URL+"/zeros"+flags+t.TempDir())
	for _, want := range []string{"exporting ", " / 8.0 MiB [", "/s", " left", "exported 1 file, 8.0 MiB"} {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in %q", want, got)
		}
	}
}
