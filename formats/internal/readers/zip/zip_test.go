package zip

import (
	stdzip "archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/formattest"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/source"
)

func FuzzZip(f *testing.F) { formattest.Fuzz(f, Format, "archives/*.zip", "archives/damaged/*.zip") }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// write names each member by its position.
func write(template stdzip.FileHeader, contents ...[]byte) []byte {
	var out bytes.Buffer
	w := stdzip.NewWriter(&out)
	for i, content := range contents {
		h := template
		h.Name = fmt.Sprint(i)
		must(must(w.CreateHeader(&h)).Write(content))
	}
	must(0, w.Close())
	return out.Bytes()
}

func openBytes(data []byte) (*formats.Archive, error) {
	ds, err := formattest.Env(Format).Open(formattest.Input("a.zip", data), "zip")
	archive, _ := ds.(*formats.Archive)
	return archive, err
}

func openMember(archive *formats.Archive, i int) (source.Source, error) {
	return must(archive.Dir()).Open(fmt.Sprint(i))
}

func TestModeAndTimeAreKept(t *testing.T) {
	when := time.Date(2023, 11, 14, 22, 13, 20, 0, time.UTC)
	unix := stdzip.FileHeader{Modified: when.Add(time.Second).In(time.FixedZone("", 7200))}
	unix.SetMode(0o750)
	ticks := uint64(when.Unix()+11_644_473_600)*10_000_000 + 5
	ntfs := append(le.AppendUint64([]byte{10, 0, 32, 0, 0, 0, 0, 0, 1, 0, 24, 0}, ticks), make([]byte, 16)...)
	dos := write(stdzip.FileHeader{}, nil)
	le.PutUint32(dos[bytes.Index(dos, []byte(centralMagic))+12:], 43<<25|11<<21|14<<16|22<<11|13<<5|10)
	for name, c := range map[string]struct {
		data []byte
		mode fs.FileMode
		time time.Time
	}{
		"Unix": {write(unix, nil), 0o750, unix.Modified},
		"NTFS": {write(stdzip.FileHeader{Extra: ntfs}, nil), 0o644, when.Add(500)},
		"DOS":  {dos, 0o644, when},
	} {
		if e := must(must(openBytes(c.data)).Members.Table()).Entry(1); e.Mode() != c.mode || !e.Time().Equal(c.time) {
			t.Errorf("%s: got %v and %v, want %v and %v", name, e.Mode(), e.Time(), c.mode, c.time)
		}
	}
}

func TestDamageGivesTheRightBytesOrAnError(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		contents := rapid.SliceOfN(rapid.SliceOfN(rapid.Byte(), 1, 300), 1, 4).Draw(t, "contents")
		data := write(stdzip.FileHeader{Method: rapid.SampledFrom([]uint16{stdzip.Store, stdzip.Deflate}).Draw(t, "method")}, contents...)
		directory := bytes.Index(data, []byte(centralMagic))
		at, cut := rapid.IntRange(0, len(data)-1).Draw(t, "at"), rapid.Bool().Draw(t, "cut")
		if cut {
			data = data[:at]
		} else {
			data[at%directory] ^= 1 << rapid.IntRange(0, 7).Draw(t, "bit")
		}
		archive, err := openBytes(data)
		if err != nil {
			if !cut || at >= directory {
				t.Fatal(err)
			}
			return
		}
		if cut != archive.Members.Damaged() {
			t.Fatalf("the warnings are %v", archive.Warnings)
		}
		for i, want := range contents {
			var got []byte
			src, err := openMember(archive, i)
			if err == nil {
				got, err = source.ReadAll(src, 1<<20)
			}
			if err == nil && !bytes.Equal(got, want) || err != nil && (!errors.Is(err, fault.ErrDamaged) || cut && at >= directory) {
				t.Fatalf("member %d gave %q and %v", i, got, err)
			}
		}
	})
}

func TestALongMemberIsCheckedAtItsEnd(t *testing.T) {
	piece := make([]byte, 1009)
	must(rand.NewChaCha8([32]byte{}).Read(piece))
	content := bytes.Repeat(piece, maxWhole/len(piece)+9)
	size := int64(len(content))
	for _, method := range []uint16{stdzip.Store, stdzip.Deflate} {
		data := write(stdzip.FileHeader{Method: method}, content)
		for _, damage := range []error{nil, fault.ErrDamaged} {
			if damage != nil {
				data[bytes.LastIndex(data, []byte(centralMagic))+16] ^= 1
			}
			src := must(openMember(must(openBytes(data)), 0))
			for _, off := range []int64{size - 5000, 0, 3 << 20} {
				if got := must(source.Read(src, off, 4000)); !bytes.Equal(got, content[off:off+4000]) {
					t.Errorf("method %d: the bytes at %d differ", method, off)
				}
			}
			if _, err := source.Read(src, size-1, 1); !errors.Is(err, damage) {
				t.Errorf("method %d: the last byte gave %v, want %v", method, err, damage)
			}
		}
	}
}

func TestMoreMembersThanSixteenBitsCount(t *testing.T) {
	const count = 1<<16 + 3
	if archive := must(openBytes(write(stdzip.FileHeader{}, make([][]byte, count)...))); archive.Members.Files != count || archive.Warnings != nil {
		t.Errorf("got %d files and the warnings %v", archive.Members.Files, archive.Warnings)
	}
}

func TestASplitArchiveIsRefused(t *testing.T) {
	data := write(stdzip.FileHeader{}, []byte("a"))
	data[len(data)-endSize+4] = 1
	if _, err := openBytes(data); !errors.Is(err, fault.ErrUnsupported) {
		t.Errorf("got %v", err)
	}
}
