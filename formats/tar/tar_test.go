package tar

import (
	stdtar "archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/formattest"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/members"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/internal/testenv"
)

func FuzzTar(f *testing.F) { formattest.Fuzz(f, Format, "archives/*.tar", "archives/damaged/*.tar") }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// write gives each member as many bytes as its header says.
func write(headers ...*stdtar.Header) []byte {
	var out bytes.Buffer
	w := stdtar.NewWriter(&out)
	for _, h := range headers {
		must(0, w.WriteHeader(h))
		must(w.Write(contentOf(h)))
	}
	must(0, w.Close())
	return out.Bytes()
}

func contentOf(h *stdtar.Header) []byte {
	return bytes.Repeat([]byte(h.Name), int(h.Size)/len(h.Name)+1)[:h.Size]
}

func openBytes(ctx context.Context, data []byte) (*formats.Archive, error) {
	ds, err := formattest.Env(Format).Open(ctx, formattest.Input("a.tar", data), "tar")
	archive, _ := ds.(*formats.Archive)
	return archive, err
}

func readMember(ctx context.Context, archive *formats.Archive, name string) ([]byte, error) {
	src, err := must(archive.Dir(ctx)).Open(ctx, name)
	if err != nil {
		return nil, err
	}
	return source.ReadAll(ctx, src, 1<<30)
}

func TestModeAndTimeAreKept(t *testing.T) {
	for _, h := range []*stdtar.Header{
		{Format: stdtar.FormatUSTAR, Mode: 0o4751, ModTime: time.Unix(1_700_000_000, 0)},
		{Format: stdtar.FormatGNU, Mode: 0o3400, ModTime: time.Unix(-86_400, 0)},
		{Format: stdtar.FormatPAX, Mode: 0, ModTime: time.Unix(1_700_000_000, 123_456_789)},
		{Format: stdtar.FormatPAX, Mode: 0o600, ModTime: time.Unix(-5, 250_000_000)},
	} {
		h.Name = "a"
		e := must(must(openBytes(t.Context(), write(h))).Members.Table(t.Context())).Entry(1)
		if want := h.FileInfo().Mode(); e.Mode() != want || !e.Time(time.Time{}).Equal(h.ModTime) {
			t.Errorf("%v: got %v and %v, want %v and %v", h.Format, e.Mode(), e.Time(time.Time{}), want, h.ModTime)
		}
	}
}

func TestACutTarGivesWhatIsWholeAndSaysSo(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var headers []*stdtar.Header
		for i, size := range rapid.SliceOfN(rapid.Int64Range(0, 3*maxWindow), 1, 8).Draw(t, "sizes") {
			headers = append(headers, &stdtar.Header{
				Name:   fmt.Sprint(i, strings.Repeat("n", rapid.IntRange(0, 600).Draw(t, "name"))),
				Format: rapid.SampledFrom([]stdtar.Format{stdtar.FormatGNU, stdtar.FormatPAX}).Draw(t, "format"),
				Size:   size,
			})
		}
		data := write(headers...)
		length := len(data) - rapid.IntRange(0, len(data)-1).Draw(t, "lost")
		whole := 0
		for r := stdtar.NewReader(bytes.NewReader(data[:length])); ; whole++ {
			if _, err := r.Next(); err != nil {
				break
			}
			if _, err := io.Copy(io.Discard, r); err != nil {
				break
			}
		}
		archive, err := openBytes(t.Context(), data[:length])
		if whole == 0 && errors.Is(err, fault.ErrDamaged) {
			return
		}
		if err != nil || (len(archive.Warnings) == 0) != (length >= len(data)-blockSize) {
			t.Fatalf("%d bytes of %d gave %v and %+v", length, len(data), err, archive)
		}
		for i, h := range headers {
			got, err := readMember(t.Context(), archive, h.Name)
			if i < whole && (err != nil || !bytes.Equal(got, contentOf(h))) || i >= whole && !errors.Is(err, fault.ErrDamaged) {
				t.Fatalf("member %d, with %d whole: %d bytes and %v", i, whole, len(got), err)
			}
		}
	})
}

func TestAnyRangeOfASparseMemberIsExact(t *testing.T) {
	for _, name := range must(filepath.Glob(testenv.Testdata("archives/sparse-*.tar"))) {
		data := must(os.ReadFile(name))
		reference := stdtar.NewReader(bytes.NewReader(data))
		src := must(must(must(openBytes(t.Context(), data)).Dir(t.Context())).Open(t.Context(), must(reference.Next()).Name))
		want := must(io.ReadAll(reference))
		rapid.Check(t, func(t *rapid.T) {
			off := rapid.Int64Range(0, int64(len(want))).Draw(t, "off")
			n := rapid.Int64Range(0, int64(len(want))-off).Draw(t, "n")
			if got := must(source.Read(t.Context(), src, off, n)); !bytes.Equal(got, want[off:off+n]) {
				t.Fatal(name, "differs")
			}
		})
	}
}

func TestSparseMapsAreChecked(t *testing.T) {
	for name, pairs := range map[string][]int64{
		"odd":               {0, 10, 20},
		"overlapping":       {0, 6, 5, 4},
		"past the file":     {95, 10},
		"more than stored":  {0, 11},
		"less than stored":  {0, 9},
		"negative":          {20, -1, 30, 11},
		"past every offset": {1<<63 - 1, 10},
	} {
		if _, ok := packExtents(pairs, 100, 10); ok {
			t.Errorf("a map that is %s passed", name)
		}
	}
}

// rewrite changes a field of the first header.
func rewrite(data []byte, at int, field string) []byte {
	copy(data[at:], field)
	copy(data[148:], "        ")
	sum := 0
	for _, c := range data[:blockSize] {
		sum += int(c)
	}
	copy(data[148:], fmt.Sprintf("%06o\x00", sum))
	return data
}

func TestClaimedSizesAreRefusedQuickly(t *testing.T) {
	for _, c := range []struct {
		name, size string
		want       error
	}{
		{strings.Repeat("n", 200), "77777777777", fault.ErrUnsupported},
		{"a", "\x80\x00\x00\x00\x7f\xff\xff\xff\xff\xff\xff\xff", fault.ErrDamaged},
		{"a", "\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xfe\x00", fault.ErrDamaged},
		{"a", "12 34", fault.ErrDamaged},
	} {
		if _, err := openBytes(t.Context(), rewrite(write(&stdtar.Header{Name: c.name}), 124, c.size)); !errors.Is(err, c.want) {
			t.Errorf("a size of %q gave %v", c.size, err)
		}
	}
}

// failing cannot read one offset.
type failing struct {
	source.Source
	at int64
}

func (f failing) ReadAt(ctx context.Context, p []byte, off int64) (int, error) {
	if off <= f.at && f.at < off+int64(len(p)) {
		return 0, fault.Damagedf("the disk failed: %w", fs.ErrPermission)
	}
	return f.Source.ReadAt(ctx, p, off)
}

func TestAFailedReadIsNotTakenForDamage(t *testing.T) {
	in := formattest.Input("a.tar", write(&stdtar.Header{Name: "a", Size: 20 * blockSize}, &stdtar.Header{Name: "b"}))
	sound := in.File
	for at, want := range map[int64]error{21 * blockSize: fs.ErrPermission, 2 * blockSize: nil} {
		in.File = failing{sound, at}
		if _, err := open(t.Context(), formattest.Env(), in); !errors.Is(err, want) {
			t.Errorf("a fault at %d gave %v, want %v", at, err, want)
		}
	}
}

func TestLinksInsideAnArchiveLeadToCompanions(t *testing.T) {
	link := func(name, target string) *stdtar.Header {
		return &stdtar.Header{Name: name, Linkname: target, Typeflag: stdtar.TypeSymlink}
	}
	archive := must(openBytes(t.Context(), write(&stdtar.Header{Name: "d/a", Size: 3},
		link("e/up", "../d"), link("loop", "loop"), link("out", "../a"), link("root", "/d/a"))))
	for name, want := range map[string]error{
		"e/up/a": nil, "e/up/b": fs.ErrNotExist, "d": fs.ErrNotExist, "d/../d/a": fs.ErrNotExist,
		"loop": fault.ErrUnsupported, "out": fault.ErrUnsupported, "root": fault.ErrUnsupported,
	} {
		if _, err := readMember(t.Context(), archive, name); !errors.Is(err, want) {
			t.Errorf("%s gave %v, want %v", name, err, want)
		}
	}
}

func TestWhatFollowsAnEndMarker(t *testing.T) {
	first, second := write(&stdtar.Header{Name: "a", Size: 3}), write(&stdtar.Header{Name: "b", Size: 3})
	broken := bytes.Clone(second)
	broken[0] ^= 1
	for name, c := range map[string]struct {
		data     []byte
		files    int64
		warnings int
		absent   error
	}{
		"zeros":            {slices.Concat(first, make([]byte, 700)), 1, 0, fs.ErrNotExist},
		"another tar":      {slices.Concat(first, make([]byte, 9*blockSize), second), 2, 0, fs.ErrNotExist},
		"other data":       {slices.Concat(first, bytes.Repeat([]byte("x"), 900)), 1, 1, fault.ErrUnsupported},
		"a cut header":     {slices.Concat(first, second[:300]), 1, 1, fault.ErrDamaged},
		"a damaged header": {slices.Concat(first, broken), 1, 1, fault.ErrDamaged},
		"half of a marker": {slices.Concat(first[:3*blockSize], second), 2, 1, fault.ErrDamaged},
	} {
		archive := must(openBytes(t.Context(), c.data))
		_, err := readMember(t.Context(), archive, "c")
		if archive.Members.Files != c.files || len(archive.Warnings) != c.warnings || !errors.Is(err, c.absent) {
			t.Errorf("%s: %d files, the warnings %v, and for another name %v", name, archive.Members.Files, archive.Warnings, err)
		}
	}
}

func TestAMemberThatIsLeftOutIsNotAbsent(t *testing.T) {
	archive := must(openBytes(t.Context(), write(&stdtar.Header{Name: "c/0/0"},
		&stdtar.Header{Name: "./c/1/0", Linkname: "lost", Typeflag: stdtar.TypeLink}, &stdtar.Header{Name: "x/../c/0/1"})))
	for name, want := range map[string]error{
		"c/1/0": fault.ErrUnsupported, "c/0/1": fault.ErrUnsupported, "c/0/2": fs.ErrNotExist, "c/2/0": fs.ErrNotExist,
	} {
		if _, err := readMember(t.Context(), archive, name); !errors.Is(err, want) {
			t.Errorf("%s gave %v, want %v", name, err, want)
		}
	}
}

// The table of the first tar stands for one that an earlier release cut short.
// It has lost the members whose names came again, too.
func TestKnownMembersAreNotReadAndChangeNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		anyHeader := rapid.Custom(func(t *rapid.T) *stdtar.Header {
			h := &stdtar.Header{Name: rapid.StringMatching(`(\./|d/|l{120}/)?[abc]\.[xy]`).Draw(t, "name"), Linkname: "a.x"}
			if h.Typeflag = rapid.SampledFrom([]byte("0000125")).Draw(t, "type"); h.Typeflag == stdtar.TypeReg {
				h.Size = rapid.Int64Range(0, 1500).Draw(t, "size")
			}
			return h
		})
		first := write(rapid.SliceOfN(anyHeader, 1, 12).Draw(t, "first")...)
		joined := source.Bytes("a.tar", slices.Concat(first, write(rapid.SliceOfN(anyHeader, 0, 3).Draw(t, "second")...)))
		known := knownIn(must(must(openBytes(t.Context(), first)).Members.Table(t.Context())))
		scan := func(src source.Source, known knownMembers) *members.Index {
			return must(members.Open(t.Context(), nil, src, joinedKind, func(ctx context.Context, b *members.Builder) error {
				return (&scanner{builder: b, window: newWindow(src, nil), known: known}).scan(ctx)
			}))
		}
		src := joined
		if len(known.entries) > 0 {
			src = failing{joined, known.table.Entry(known.entries[0]).Offset - 1}
		}
		got, want := scan(src, known), scan(joined, knownMembers{})
		if !reflect.DeepEqual(got.Summary, want.Summary) || !reflect.DeepEqual(must(got.Table(t.Context())), must(want.Table(t.Context()))) {
			t.Fatalf("got %+v, want %+v", got.Summary, want.Summary)
		}
	})
}

func BenchmarkScan(b *testing.B) {
	headers := make([]*stdtar.Header, 200_000)
	for i := range headers {
		headers[i] = &stdtar.Header{Name: fmt.Sprintf("%03d/%08d.%s", i/2000, i/2, []string{"jpg", "cls"}[i%2]), Size: 100}
	}
	data := write(headers...)
	b.ReportAllocs()
	for b.Loop() {
		must(must(openBytes(b.Context(), data)).Members.Table(b.Context())).Entry(members.Root)
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(headers)), "ns/member")
}
