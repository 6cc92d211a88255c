package mib

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/formattest"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/tiles"
)

func FuzzOpen(f *testing.F) { formattest.Fuzz(f, Format, "detectors/mib/*.mib") }

func FuzzSet(f *testing.F) { formattest.FuzzDir(f, Format, "detectors/mib/*/scan.hdr") }

// frame is a file of one frame, whose four pixels are its number.
func frame(number int) source.Source {
	text := fmt.Sprintf("%-64s", fmt.Sprintf("MQ1,%06d,00064,01,0004,0001,U08,   1x1,01,", number))
	return source.Bytes(strconv.Itoa(number), binary.LittleEndian.AppendUint32([]byte(text), uint32(number)))
}

// watched is a folder that counts the files opened in it, and may refuse to be listed.
type watched struct {
	source.Dir
	opened   atomic.Int64
	unlisted bool
}

func (w *watched) Open(ctx context.Context, name string) (source.Source, error) {
	w.opened.Add(1)
	return w.Dir.Open(ctx, name)
}

func (w *watched) List(ctx context.Context) ([]source.Entry, error) {
	if w.unlisted {
		return nil, fault.Unsupportedf("no listing")
	}
	return w.Dir.List(ctx)
}

func filePerFrame(n int) map[string]source.Source {
	files := map[string]source.Source{}
	for number := 1; number <= n; number++ {
		files[fmt.Sprintf("scan%d.mib", number)] = frame(number)
	}
	return files
}

func openSet(t *testing.T, dir source.Dir) *tiles.Array {
	t.Helper()
	ds, err := open(t.Context(), formattest.Env(), formats.Input{Place: source.Place{File: frame(1), Dir: dir, Base: "scan1.mib"}})
	if err != nil {
		t.Fatal(err)
	}
	return ds.(*formats.Array).Data
}

func checkFrame(t *testing.T, a *tiles.Array, i int64) {
	t.Helper()
	if b, err := source.ReadAll(t.Context(), a.Frame(i), 4); err != nil || binary.LittleEndian.Uint32(b) != uint32(i+1) {
		t.Errorf("frame %d is %v, %v", i, b, err)
	}
}

func TestLongSetOpensOnlyItsEndsAndChecksTheRestWhenRead(t *testing.T) {
	files := filePerFrame(1000)
	files["scan500.mib"] = frame(7)
	dir := &watched{Dir: source.MapDir("set", files)}
	a := openSet(t, dir)
	if a.Frames() != 1000 || dir.opened.Load() > 4 {
		t.Fatalf("%d frames after opening %d files", a.Frames(), dir.opened.Load())
	}
	for _, i := range []int64{0, 498, 500, 999} {
		checkFrame(t, a, i)
	}
	if _, err := source.ReadAll(t.Context(), a.Frame(499), 4); !errors.Is(err, fault.ErrDamaged) {
		t.Errorf("a file with the wrong frame gives %v", err)
	}
}

func TestLongSetWithAFileMissingKeepsLaterFramesInPlace(t *testing.T) {
	files := filePerFrame(1000)
	delete(files, "scan500.mib")
	checkFrame(t, openSet(t, source.MapDir("set", files)), 500)
}

func TestSetIsFoundByCountingWhereThereIsNoListing(t *testing.T) {
	a := openSet(t, &watched{Dir: source.MapDir("set", filePerFrame(12)), unlisted: true})
	if a.Frames() != 12 {
		t.Fatalf("%d frames", a.Frames())
	}
	checkFrame(t, a, 11)
}

func TestLongSetIsAsNewAndAsClosedAsAFileThatItHasNotRead(t *testing.T) {
	want := source.Origin{ModTime: time.Unix(1e9, 0), Denied: 0o077}
	files := filePerFrame(1000)
	files["scan500.mib"] = source.MadeFrom(frame(500), want)
	ds, err := open(t.Context(), formattest.Env(), formats.Input{Place: source.Place{File: frame(1), Dir: source.MapDir("set", files), Base: "scan1.mib"}})
	if err != nil {
		t.Fatal(err)
	}
	if got, err := formats.OriginOf(ds).Resolve(t.Context()); err != nil || got != want {
		t.Errorf("the origin is %v, %v; want %v", got, err, want)
	}
}

func TestAHeaderThatCannotBeFetchedIsNotLeftOut(t *testing.T) {
	files := filePerFrame(2)
	files["scan.hdr"] = source.Broken("scan.hdr", 100, fault.Transientf("the connection was reset"))
	_, err := open(t.Context(), formattest.Env(), formats.Input{Place: source.Place{File: frame(1), Dir: source.MapDir("set", files), Base: "scan1.mib"}})
	if !fault.IsTransient(err) {
		t.Errorf("opening gives %v", err)
	}
}
