package stream

import (
	"bytes"
	"encoding/hex"
	"errors"
	"flag"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/index"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/internal/storage/source/sourcetest"
)

var update = flag.Bool("update", false, "write the golden indexes of a new version")

func saving(dir string) Options {
	return Options{Runtime: tiny(), Indexes: index.NewStore(index.Options{Dir: dir})}
}

func TestSavedIndexIsSmallAndSparesThePass(t *testing.T) {
	noise := make([]byte, 12<<20)
	must(rand.NewChaCha8([32]byte{}).Read(noise))
	for name, content := range map[string][]byte{"text": sourcetest.Content(24 << 20), "noise": noise} {
		dir, src := t.TempDir(), &watched{stored: pack(Gzip, content)}
		open(saving(dir), src, Gzip, -1).Size()
		src.passes()
		if usage := must(saving(dir).Indexes.Usage()); usage.Files != 1 || usage.Bytes > int64(len(content))*18/1000 {
			t.Errorf("%s: the index is %+v", name, usage)
		}
		s := open(saving(dir), src, Gzip, -1)
		if size := s.Size(); size != int64(len(content)) || src.passes() != 0 {
			t.Errorf("%s: size %d, or the source was read for it", name, size)
		}
		sourcetest.Expect(t, s, content, 11<<20, 32<<10)
		if passes := src.passes(); passes > 0.3 {
			t.Errorf("%s: one read took %.2f passes", name, passes)
		}
	}
}

func TestSavedIndexRemembersACut(t *testing.T) {
	stored := pack(Gzip, sourcetest.Content(3<<20))
	dir, src := t.TempDir(), &watched{stored: stored[:len(stored)/2]}
	want, wantErr := readAll(t, open(saving(dir), src, Gzip, -1))
	got, err := readAll(t, open(saving(dir), src, Gzip, -1))
	if !bytes.Equal(got, want) || !errors.Is(err, fault.ErrDamaged) || err.Error() != wantErr.Error() {
		t.Errorf("%d bytes and %v, but at first %d and %v", len(got), err, len(want), wantErr)
	}
}

func TestIndexOfOtherContentGivesAnError(t *testing.T) {
	dir := t.TempDir()
	open(saving(dir), &watched{stored: pack(Gzip, sourcetest.Content(2<<20))}, Gzip, -1).Size()
	s := open(saving(dir), &watched{stored: pack(Gzip, sourcetest.Content(2<<20+1))}, Gzip, -1)
	for _, off := range []int64{0, 1900 << 10} {
		if _, err := s.ReadAt(t.Context(), make([]byte, 10), off); !errors.Is(err, fault.ErrDamaged) {
			t.Errorf("at %d: %v", off, err)
		}
	}
}

// goldens are the fixtures that between them have every kind of seek point.
func goldens() (chosen []fixture) {
	for _, f := range fixtures() {
		if strings.HasPrefix(f.name, "blocks") || f.name == "linked.tar.lz4" || f.name == "pzstd.tar.zst" {
			chosen = append(chosen, f)
		}
	}
	return chosen
}

// goldenPath is a file with a line of hexadecimal for each section.
func goldenPath(f fixture) string { return filepath.Join("testdata", "index-v1", f.name+".hex") }

func readGolden(f fixture) (sections [][]byte) {
	for line := range strings.Lines(string(must(os.ReadFile(goldenPath(f))))) {
		sections = append(sections, must(hex.DecodeString(strings.TrimSpace(line))))
	}
	return sections
}

// indexed returns a stream that has taken sections for its index, or nil.
func indexed(f fixture, sections [][]byte) *stream {
	t, end, ok := parseIndex(f.name, sections)
	if !ok {
		return nil
	}
	s := open(Options{Runtime: tiny()}, source.Bytes(f.name, f.stored), f.codec, -1)
	s.table = t
	s.end.Store(end)
	return s
}

// If this fails, indexes that users hold no longer work: raise the version of indexKind.
func TestIndexOfThisVersionStaysReadable(t *testing.T) {
	for _, f := range goldens() {
		if *update {
			s := open(Options{}, source.Bytes(f.name, f.stored), f.codec, -1)
			s.Size()
			var text []byte
			for _, section := range formatIndex(f.name, s.table, s.end.Load()) {
				text = append(hex.AppendEncode(text, section), '\n')
			}
			must(0, os.WriteFile(goldenPath(f), text, 0o644))
		}
		s := indexed(f, readGolden(f))
		if s == nil || len(s.points) == 0 || s.Size() != int64(len(f.content)) {
			t.Fatalf("%s: the index is not understood", f.name)
		}
		for off := len(f.content) - 10; off > 0; off -= blockSize {
			sourcetest.Expect(t, s, f.content, off, 10)
		}
	}
}

func FuzzIndex(f *testing.F) {
	streams := goldens()
	for i, fix := range streams {
		s := readGolden(fix)
		f.Add(byte(i), s[0], s[1], s[2], s[3])
	}
	f.Fuzz(func(t *testing.T, i byte, summary, points, states, sums []byte) {
		fix := streams[int(i)%len(streams)]
		s := indexed(fix, [][]byte{summary, points, states, sums})
		p := make([]byte, 10)
		for off := len(fix.content) - 10; s != nil && off > 0; off -= 2 * blockSize {
			if n, err := s.ReadAt(t.Context(), p, int64(off)); errors.Is(err, fault.ErrPanic) || !bytes.HasPrefix(fix.content[off:], p[:n]) {
				t.Fatalf("at %d: %q and %v", off, p[:n], err)
			}
		}
	})
}
