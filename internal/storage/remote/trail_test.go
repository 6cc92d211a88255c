package remote

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/arrayfs/arrayfs/internal/storage/diskcache"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/internal/storage/source/sourcetest"
)

func TestAPassInOrderIsSavedInExtents(t *testing.T) {
	const extents = 6
	s, data, dir := newWebSite(t), sourcetest.Content(extents*extentSize-1000), t.TempDir()
	s.Put("file", data)
	s.options.Disk = diskcache.New(dir, diskcache.DefaultLimit, nil)
	pass := func(budget int64) (fetched int64) {
		s.options.Runtime = sized(budget)
		file := s.file(t.Context()).(*object)
		s.Traffic()
		for off := 0; off < len(data); off += blockSize {
			sourcetest.Expect(t, file, data, off, min(blockSize, len(data)-off))
		}
		s.options.Close()
		if held := file.client.unsaved.Load(); held != 0 {
			t.Errorf("trails still count %d bytes", held)
		}
		_, fetched = s.Traffic()
		return fetched
	}
	if first, second := pass(256<<20), pass(256<<20); first != int64(len(data)) || second != 0 {
		t.Errorf("the passes fetched %d and %d bytes", first, second)
	}
	damaged := int64(0)
	for _, path := range must(filepath.Glob(dir + "/*/*")) {
		if stored := must(os.ReadFile(path)); len(stored) > extentSize/2 {
			stored[len(stored)/2] ^= 1
			if damaged++; os.WriteFile(path, stored, 0o600) != nil {
				t.Fatal("cannot damage", path)
			}
		}
	}
	if damaged < extents/2 { // The window ahead is shorter than an extent at first.
		t.Errorf("only %d extents were saved", damaged)
	}
	// With no memory for trails, each block is saved as it comes.
	if fetched := pass(1); fetched == 0 || fetched > damaged*extentSize {
		t.Errorf("%d bytes were fetched for %d damaged extents", fetched, damaged)
	}
}

func TestAShuffledEpochLeavesItsTrailOnDisk(t *testing.T) {
	const count, size, stride = 100, 700 << 10, 1 << 20
	s, data := newWebSite(t), make([]byte, count*stride)
	for i := range count {
		copy(data[i*stride:], content[i:][:stride])
	}
	s.Put("file", data)
	s.options = Options{Runtime: sized(1 << 30), Disk: diskcache.New(t.TempDir(), diskcache.DefaultLimit, nil)}
	defer s.options.Close()
	file := s.file(t.Context()).(*object)
	for epoch, limit := range []int64{count * size * 11 / 10, 0} {
		s.Traffic()
		for i := range count {
			off := (i*37+epoch)%count*stride + 200<<10
			header := int64(1-epoch) * pieceSize // Only the first epoch checks it.
			source.Prefetch(file, int64(off)-header, size+header)
			sourcetest.Expect(t, file, data, off, size)
			for file.client.unsaved.Load() > 0 {
				time.Sleep(100 * time.Microsecond)
			}
		}
		if _, bytes := s.Traffic(); bytes > limit || s.options.Cache.Stats().Used > count*size*3/4 {
			t.Errorf("epoch %d fetched %d bytes, and left %d in memory", epoch, bytes, s.options.Cache.Stats().Used)
		}
	}
}

func TestAnEagerFileTakesOneRequest(t *testing.T) {
	s := newWebSite(t)
	s.options.Disk = diskcache.New(t.TempDir(), diskcache.DefaultLimit, nil)
	for _, c := range []struct{ size, requests int }{{100, 1}, {3*blockSize + 5, 1}, {extentSize + 5, 2}} {
		s.Put("file", content[:c.size])
		for _, want := range [][2]int{{c.requests, c.size}, {1, 0}} { // The second mount only asks whether it has changed.
			s.options.Runtime = sized(64 << 20)
			dir := must(s.client().Locate(t.Context(), s.Root)).Dir
			s.Traffic()
			sourcetest.Expect(t, must(dir.Open(source.Eager(t.Context()), "file")), content[:c.size], 0, c.size)
			s.options.Close()
			if requests, bytes := s.Traffic(); [2]int{int(requests), int(bytes)} != want {
				t.Errorf("%d bytes took %d requests for %d, want %v", c.size, requests, bytes, want)
			}
		}
	}
}
