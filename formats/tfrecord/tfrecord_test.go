package tfrecord

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/formattest"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/index"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/internal/testenv"
)

func appendSum(dst, data []byte) []byte {
	sum := crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli))
	return binary.LittleEndian.AppendUint32(dst, (sum>>15|sum<<17)+0xa282ead8)
}

func frame(payloads ...[]byte) (file []byte) {
	for _, payload := range payloads {
		length := binary.LittleEndian.AppendUint64(nil, uint64(len(payload)))
		file = appendSum(append(appendSum(append(file, length...), length), payload...), payload)
	}
	return file
}

// watched counts reads, and can pass for a stream or for a file with a key.
type watched struct {
	source.Source
	key        string
	sequential bool
	reads      int
	sized      bool
	sizedEarly bool // before the last read, which costs a stream a second pass
	backwards  bool
	last       int64
}

func (w *watched) Key() string           { return w.key }
func (w *watched) Traits() source.Traits { return source.Traits{Sequential: w.sequential} }

func (w *watched) Size() int64 {
	w.sized = true
	return w.Source.Size()
}

func (w *watched) ReadAt(ctx context.Context, p []byte, off int64) (int, error) {
	w.sizedEarly = w.sized
	w.reads, w.backwards, w.last = w.reads+1, w.backwards || off < w.last, off+int64(len(p))
	return w.Source.ReadAt(ctx, p, off)
}

func openSource(ctx context.Context, env *formats.Env, src source.Source) (*formats.Records, error) {
	ds, err := open(ctx, env, formats.Input{Place: source.Place{File: src}})
	records, _ := ds.(*formats.Records)
	return records, err
}

func TestACutFileKeepsItsWholeRecordsInOnePass(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sizes := rapid.SliceOfN(rapid.SampledFrom([]int{0, 3, skipSize, windowSize - 30, windowSize - 16, windowSize}), 1, 5).Draw(t, "sizes")
		var file []byte
		ends := []int{0}
		for i, size := range sizes {
			file = append(file, frame(bytes.Repeat([]byte{byte(i)}, size))...)
			ends = append(ends, len(file))
		}
		cut := min(rapid.SampledFrom(ends[1:]).Draw(t, "end")+rapid.IntRange(0, 40).Draw(t, "past"), len(file))
		src := &watched{Source: source.Bytes("a", file[:cut]), sequential: rapid.Bool().Draw(t, "sequential")}
		records, err := openSource(t.Context(), formattest.Env(), src)
		if err != nil || src.backwards || src.sequential && src.sizedEarly {
			t.Fatalf("got %v from %+v", err, src)
		}
		whole, atEnd := slices.BinarySearch(ends, cut)
		if !atEnd {
			whole--
		}
		if records.Count != int64(whole) || (records.Warnings == nil) != atEnd {
			t.Fatalf("got %d records and %v, want %d", records.Count, records.Warnings, whole)
		}
		for i := range records.Count {
			if record, err := records.Record(t.Context(), i); err != nil || record.Stored.Size() != int64(sizes[i]) {
				t.Fatalf("record %d: %v", i, err)
			}
		}
	})
}

func TestASavedIndexSparesTheScanAndNeverMisleads(t *testing.T) {
	env := formattest.Env()
	env.Indexes = index.NewStore(index.Options{Dir: t.TempDir()})
	short, long := []byte("a"), []byte("long")
	if _, err := openSource(t.Context(), env, &watched{Source: source.Bytes("a", frame(short, long)), key: "k"}); err != nil {
		t.Fatal(err)
	}
	other := &watched{Source: source.Bytes("a", frame(long, short)), key: "k"}
	records, err := openSource(t.Context(), env, other)
	if err != nil || records.Count != 2 || other.reads > 0 || other.sized {
		t.Fatalf("got %v from %+v", err, other)
	}
	for i := range records.Count {
		if _, err := records.Record(t.Context(), i); !errors.Is(err, fault.ErrDamaged) {
			t.Errorf("record %d of another file: got %v", i, err)
		}
	}
}

func TestBytesValuesAreLentWithNoCopy(t *testing.T) {
	data := testenv.ReadTestdata(t, "records/plain.tfrecord")
	records, _ := openSource(t.Context(), formattest.Env(), source.Bytes("a", data))
	record, err := records.Record(t.Context(), 0)
	if err != nil {
		t.Fatal(err)
	}
	at := slices.IndexFunc(record.Features, func(f formats.Feature) bool { return f.Name == "image/encoded" })
	image := record.Features[at].Cell.(*formats.List).Items[0].(*formats.Blob).Data
	_ = source.View(t.Context(), image, 0, image.Size(), func(lent []byte) error {
		if &lent[0] != &data[bytes.Index(data, []byte("\x89PNG"))] {
			t.Error("the image is a copy")
		}
		return nil
	})
}

func TestTooManyValuesAreRefused(t *testing.T) {
	payload := bytes.Repeat([]byte("\x0a\x02\x0a\x00"), 2)
	p := parser{payload: payload, values: maxValues - 1}
	if err := p.example(); err == nil || !strings.Contains(err.Error(), "limit") {
		t.Errorf("got %v", err)
	}
}

func FuzzFile(f *testing.F) { formattest.Fuzz(f, Format, "records/*.tfrecord") }

// FuzzExample frames its input, since no mutation of a file passes the checksums.
func FuzzExample(f *testing.F) {
	for _, name := range []string{"plain", "numbers", "bytes", "wire", "sequence"} {
		data := testenv.ReadTestdata(f, "records/"+name+".tfrecord")
		f.Add(data[headerSize:][:binary.LittleEndian.Uint64(data)])
	}
	f.Fuzz(func(t *testing.T, payload []byte) {
		records, err := openSource(t.Context(), formattest.Env(), source.Bytes("a", frame(payload)))
		if err == nil {
			err = formattest.Exercise(t.Context(), records)
		}
		if err != nil {
			t.Fatal(err)
		}
	})
}
