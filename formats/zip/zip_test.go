package zip

import (
	stdzip "archive/zip"
	"bytes"
	"compress/flate"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"math/rand/v2"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/formattest"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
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

func openBytes(ctx context.Context, data []byte) (*formats.Archive, error) {
	ds, err := formattest.Env(Format).Open(ctx, formattest.Input("a.zip", data), "zip")
	archive, _ := ds.(*formats.Archive)
	return archive, err
}

func openMember(ctx context.Context, archive *formats.Archive, i int) (source.Source, error) {
	return must(archive.Dir(ctx)).Open(ctx, fmt.Sprint(i))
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
		if e := must(must(openBytes(t.Context(), c.data)).Members.Table(t.Context())).Entry(1); e.Mode() != c.mode || !e.Time(time.Time{}).Equal(c.time) {
			t.Errorf("%s: got %v and %v, want %v and %v", name, e.Mode(), e.Time(time.Time{}), c.mode, c.time)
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
		archive, err := openBytes(t.Context(), data)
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
			src, err := openMember(t.Context(), archive, i)
			if err == nil {
				got, err = source.ReadAll(t.Context(), src, 1<<20)
			}
			if err == nil && !bytes.Equal(got, want) || err != nil && (!errors.Is(err, fault.ErrDamaged) || cut && at >= directory) {
				t.Fatalf("member %d gave %q and %v", i, got, err)
			}
		}
	})
}

type remote struct{ source.Source }

func (remote) Traits() source.Traits { return source.Traits{Remote: true} }

func openSource(ctx context.Context, src source.Source) *formats.Archive {
	return must(open(ctx, formattest.Env(Format), formats.Input{Place: source.Place{File: src}})).(*formats.Archive)
}

func TestALongMemberIsCheckedFirstOrIfRemoteAtItsEnd(t *testing.T) {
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
			if _, err := source.Read(t.Context(), must(openMember(t.Context(), must(openBytes(t.Context(), data)), 0)), 0, 1); !errors.Is(err, damage) {
				t.Errorf("method %d: the first byte gave %v, want %v", method, err, damage)
			}
			src := must(openMember(t.Context(), openSource(t.Context(), remote{source.Bytes("a.zip", data)}), 0))
			for _, off := range []int64{size - 5000, 0, 3 << 20} {
				if got := must(source.Read(t.Context(), src, off, 4000)); !bytes.Equal(got, content[off:off+4000]) {
					t.Errorf("method %d: the bytes at %d differ", method, off)
				}
			}
			if _, err := source.Read(t.Context(), src, size-1, 1); !errors.Is(err, damage) {
				t.Errorf("method %d: the last byte gave %v, want %v", method, err, damage)
			}
		}
	}
}

func TestMoreMembersThanSixteenBitsCount(t *testing.T) {
	const count = 1<<16 + 3
	if archive := must(openBytes(t.Context(), write(stdzip.FileHeader{}, make([][]byte, count)...))); archive.Members.Files != count || archive.Warnings != nil {
		t.Errorf("got %d files and the warnings %v", archive.Members.Files, archive.Warnings)
	}
}

// wrappedZip stores a member of each size as macOS does, with the low 32 bits of
// every number. Member i is zeros and then the byte i, and has no CRC-32.
func wrappedZip(sizes ...int64) source.Source {
	var parts []source.Source
	var central []byte
	var off int64
	for i, size := range sizes {
		local, record := make([]byte, localSize+1), make([]byte, centralSize+1)
		copy(local, localMagic)
		copy(record, centralMagic)
		local[26], record[28], local[localSize], record[centralSize] = 1, 1, byte('0'+i), byte('0'+i)
		le.PutUint32(record[20:], uint32(size))
		le.PutUint32(record[24:], uint32(size))
		le.PutUint32(record[42:], uint32(off))
		last := append([]byte{byte(i)}, descriptorMagic+"crc.sizesize"...)
		parts = append(parts, source.Bytes("", local), source.Zeros(size-1), source.Bytes("", last))
		central, off = append(central, record...), off+int64(len(local)+len(last))+size-1
	}
	end := make([]byte, endSize)
	copy(end, endMagic)
	end[10] = byte(len(sizes))
	le.PutUint32(end[12:], uint32(len(central)))
	le.PutUint32(end[16:], uint32(off))
	return source.Concat("a.zip", append(parts, source.Bytes("", append(central, end...)))...)
}

func TestOffsetsAndSizesPast4GiBWithoutZip64(t *testing.T) {
	for _, sizes := range [][]int64{
		{5, 3 << 30, 3 << 30, 7, 3 << 30, 9}, {5, wrap + 3, 7}, {2*wrap + 1<<25, 5, wrap}, {wrap - 47, 5},
	} {
		archive := openSource(t.Context(), wrappedZip(sizes...))
		if archive.Warnings != nil {
			t.Errorf("%v gave %v", sizes, archive.Warnings)
		}
		for i, size := range sizes {
			src := must(openMember(t.Context(), archive, i))
			if last, err := source.Read(t.Context(), src, size-1, 1); err != nil || src.Size() != size || last[0] != byte(i) {
				t.Errorf("member %d of %v has %d bytes, and ends in %v and %v", i, sizes, src.Size(), last, err)
			}
		}
	}
}

// deflatedZeros holds one member of that many MiB, under the low 32 bits of its size.
func deflatedZeros(mebibytes int) []byte {
	var piece, out bytes.Buffer
	zeros, crc := make([]byte, 1<<20), uint32(0)
	deflater := must(flate.NewWriter(&piece, flate.DefaultCompression))
	must(deflater.Write(zeros))
	must(0, deflater.Flush())
	for range mebibytes {
		crc = crc32.Update(crc, crc32.IEEETable, zeros)
	}
	const lastBlock = "\x03\x00"
	stored := append(bytes.Repeat(piece.Bytes(), mebibytes), lastBlock...)
	w := stdzip.NewWriter(&out)
	must(must(w.CreateRaw(&stdzip.FileHeader{
		Name: "0", Method: stdzip.Deflate, CRC32: crc,
		CompressedSize64: uint64(len(stored)), UncompressedSize64: uint64(mebibytes) << 20 % wrap,
	})).Write(stored))
	must(0, w.Close())
	return out.Bytes()
}

func TestACompressedMemberPast4GiBIsNotCalledDamaged(t *testing.T) {
	if got := must(openMember(t.Context(), must(openBytes(t.Context(), deflatedZeros(4097))), 0)).Size(); got != 4097<<20 {
		t.Errorf("the size is %d", got)
	}
	if _, err := source.Read(t.Context(), must(openMember(t.Context(), must(openBytes(t.Context(), deflatedZeros(4104))), 0)), 0, 1); !errors.Is(err, fault.ErrUnsupported) {
		t.Errorf("a member whose size looks right gave %v", err)
	}
}

func TestABrokenDirectoryRepeatsNoSample(t *testing.T) {
	var out bytes.Buffer
	w := stdzip.NewWriter(&out)
	for _, name := range []string{"a.x", "b.x", "c.x"} {
		must(must(w.Create(name)).Write([]byte(name)))
	}
	must(0, w.Close())
	data := out.Bytes()
	data[bytes.LastIndex(data, []byte(centralMagic))] ^= 1
	if x := must(openBytes(t.Context(), data)).Members; x.Samples != 3 || !x.Damaged() {
		t.Errorf("got %+v", x.Summary)
	}
}

func TestTheLastPartOfASplitArchiveAsksForTheOthers(t *testing.T) {
	data := write(stdzip.FileHeader{}, []byte("a"))
	data[len(data)-endSize+4] = 1
	if _, err := openBytes(t.Context(), data); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}
