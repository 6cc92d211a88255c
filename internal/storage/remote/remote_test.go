package remote

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/diskcache"
	"github.com/arrayfs/arrayfs/internal/storage/remote/remotetest"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/internal/storage/source/sourcetest"
)

var content = sourcetest.Content(6<<20 + 5)

func TestObjectsAreSources(t *testing.T) {
	everywhere(t, func(t *testing.T, s *site) {
		for _, size := range []int{0, 1, blockSize, len(content)} {
			s.Put("file", content[:size])
			t.Run(fmt.Sprint("located/", size), func(t *testing.T) {
				s.options.Runtime, s.options.Disk = nil, nil
				sourcetest.Run(t, content[:size], func(*testing.T) source.Source { return s.file(t.Context()) })
			})
			t.Run(fmt.Sprint("opened with small caches/", size), func(t *testing.T) {
				s.options.Runtime, s.options.Disk = sized(1), diskcache.New(t.TempDir(), 5*blockSize, nil)
				sourcetest.Run(t, content[:size], func(*testing.T) source.Source {
					return must(must(s.client().Locate(t.Context(), s.Root)).Dir.Open(t.Context(), "file"))
				})
			})
		}
	})
}

func TestPassingMishapsAreOutlived(t *testing.T) {
	everywhere(t, func(t *testing.T, s *site) {
		s.Put("file", content)
		for name, m := range map[string]remotetest.Mishap{
			"500": remotetest.Status(500), "503": remotetest.Status(503), "429": remotetest.Status(429), "reset": remotetest.Reset,
			"stall": remotetest.Stall, "short body": remotetest.BreakAfter(1000, false), "stalled body": remotetest.BreakAfter(1000, true),
		} {
			t.Run(name, func(t *testing.T) {
				s.options.Timeout = DefaultTimeout
				file := s.file(t.Context()).(*object)
				if strings.Contains(name, "stall") {
					file.client.Timeout = 2 * time.Second
				}
				s.Inject(1, m)
				sourcetest.Expect(t, file, content, 100, 600_000)
			})
		}
		s.Inject(3, remotetest.Status(503))
		s.file(t.Context())
		s.Inject(3, remotetest.Reset)
		must(must(s.client().Locate(t.Context(), s.Root)).Dir.List(t.Context()))
	})
}

func TestShortAnswersAreResumed(t *testing.T) {
	everywhere(t, func(t *testing.T, s *site) {
		s.Put("file", content)
		file := s.file(t.Context())
		s.Inject(remotetest.Always, remotetest.BreakAfter(100_000, false))
		s.Traffic()
		sourcetest.Expect(t, file, content, 0, 2*blockSize)
		if _, bytes := s.Traffic(); bytes != 2*blockSize {
			t.Errorf("%d bytes were fetched", bytes)
		}
	})
}

func TestLastingFailureIsNeitherAbsenceNorEnd(t *testing.T) {
	everywhere(t, func(t *testing.T, s *site) {
		s.Put("file", content)
		s.Put("unlisted/file", content[:1])
		store := s.client()
		place := must(store.Locate(t.Context(), s.Root+"file"))
		for name, m := range map[string]remotetest.Mishap{
			"400": remotetest.Status(400), "403": remotetest.Status(403), "410": remotetest.Status(410), "503": remotetest.Status(503), "reset": remotetest.Reset, "stall": remotetest.Stall, "no body": remotetest.BreakAfter(0, false),
		} {
			store.Timeout = 100 * time.Millisecond
			s.Inject(remotetest.Always, m)
			_, readErr := place.File.ReadAt(t.Context(), make([]byte, 10), 0)
			_, openErr := place.Dir.Open(t.Context(), "unlisted/absent")
			for _, err := range []error{readErr, openErr} {
				if name == "no body" && errors.Is(err, openErr) {
					continue // The status still says that it is absent.
				}
				if err == nil || errors.Is(err, fs.ErrNotExist) || errors.Is(err, io.EOF) || !strings.Contains(err.Error(), s.Root) {
					t.Errorf("%s: got %v", name, err)
				}
			}
			store.known = map[string]*lookup{}
		}
		store.Timeout = DefaultTimeout
		s.Inject(0, nil)
		sourcetest.Expect(t, place.File, content, 0, 10)
		if _, err := place.Dir.Open(t.Context(), "unlisted/absent"); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("an absent file gave %v", err)
		}
	})
}

func TestADenialIsFinalAndNoAbsence(t *testing.T) {
	everywhere(t, func(t *testing.T, s *site) {
		s.Put("file", content[:1])
		for _, code := range []int{http.StatusUnauthorized, http.StatusForbidden} {
			s.Inject(remotetest.Always, remotetest.Status(code))
			_, err := s.client().Locate(t.Context(), s.Root+"file")
			if !errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), s.Root+"file: ") || strings.Contains(err.Error(), "gave up") {
				t.Errorf("%d gave %v", code, err)
			}
		}
	})
}

func TestReplacedObjectNeverMixes(t *testing.T) {
	whereFilesChange(t, func(t *testing.T, s *site) {
		for name, other := range map[string][]byte{"same size": make([]byte, len(content)), "shorter": content[:10], "deleted": nil} {
			s.Put("file", content)
			place := must(s.client().Locate(t.Context(), s.Root+"file"))
			sourcetest.Expect(t, place.File, content, 0, 10)
			s.Put("file", other)
			sourcetest.Expect(t, place.File, content, 10, 10)
			for _, file := range []source.Source{place.File, must(place.Dir.Open(t.Context(), "file"))} {
				if _, err := file.ReadAt(t.Context(), make([]byte, 10), 3<<20); !fault.IsTransient(err) || errors.Is(err, fault.ErrDamaged) || errors.Is(err, fs.ErrNotExist) {
					t.Errorf("%s: got %v", name, err)
				}
			}
		}
	})
}

func TestOneSampleIsOneRequest(t *testing.T) {
	everywhere(t, func(t *testing.T, s *site) {
		s.Put("file", content)
		file := s.file(t.Context())
		s.Traffic()
		const header = 8*blockSize - 512
		sourcetest.Expect(t, file, content, header, 512)
		var readers sync.WaitGroup
		for range 4 {
			readers.Go(func() { sourcetest.Expect(t, file, content, header+512, 32<<10) })
		}
		readers.Wait()
		if requests, bytes := s.Traffic(); requests != 1 || bytes >= 1<<20 {
			t.Errorf("%d requests for %d bytes", requests, bytes)
		}
	})
}

func TestNearRangesAreMerged(t *testing.T) {
	s := newWebSite(t)
	s.Put("file", content)
	file := s.file(t.Context())
	sourcetest.Expect(t, file, content, 11*blockSize, 1)
	s.Traffic()
	sourcetest.Expect(t, file, content, 11*blockSize-1, blockSize+2)
	if requests, _ := s.Traffic(); requests != 1 {
		t.Errorf("%d requests", requests)
	}
}

func TestReadingInOrderFetchesAheadInParallel(t *testing.T) {
	s := newWebSite(t)
	s.Put("file", content)
	file := s.file(t.Context())
	sourcetest.Expect(t, file, content, 0, 3*blockSize)
	// The server holds each request until two are open.
	var open atomic.Int32
	both := make(chan struct{})
	s.Inject(2, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if open.Add(1) == 2 {
			close(both)
		}
		<-both
		server.ServeHTTP(w, r)
	})
	for off := 3 * blockSize; off < len(content); off += blockSize {
		sourcetest.Expect(t, file, content, off, min(blockSize, len(content)-off))
	}
	if requests, bytes := s.Traffic(); requests > 8 || bytes > int64(len(content))+1 {
		t.Errorf("%d requests for %d bytes", requests, bytes)
	}
}

func TestReadingInOrderLeavesItsTrailOnDisk(t *testing.T) {
	s := newWebSite(t)
	s.Put("file", content)
	s.options = Options{Runtime: sized(1 << 30), Disk: diskcache.New(t.TempDir(), diskcache.DefaultLimit, nil)}
	file := s.file(t.Context()).(*object)
	ahead := &file.client.ahead
	ahead.Max, ahead.DropAfter, ahead.Keep = 4*blockSize, 2*blockSize, 2*blockSize
	for range 2 {
		for off := 0; off < len(content); off += blockSize {
			sourcetest.Expect(t, file, content, off, min(blockSize, len(content)-off))
		}
	}
	if _, bytes := s.Traffic(); bytes > int64(len(content))+1 || s.options.Cache.Stats().Used > int64(len(content))/2 {
		t.Errorf("%d bytes were fetched, and %d are in memory", bytes, s.options.Cache.Stats().Used)
	}
}

func TestNextMountReadsFromDisk(t *testing.T) {
	everywhere(t, func(t *testing.T, s *site) {
		s.options.Disk = diskcache.New(t.TempDir(), diskcache.DefaultLimit, nil)
		mount := func(want []byte) (bytes int64) {
			s.options.Runtime = sized(64 << 20)
			defer s.options.Close()
			dir := must(s.client().Locate(t.Context(), s.Root)).Dir
			if s.scheme() == "hf" {
				must(dir.List(t.Context())) // Only that tells the Hub's versions.
			}
			s.Traffic()
			file := must(dir.Open(t.Context(), "file")).(*object)
			sourcetest.Expect(t, file, want, 0, len(want))
			_, bytes = s.Traffic()
			return bytes
		}
		for _, data := range [][]byte{content[:600_000], content[1:600_001]} {
			s.Put("file", data)
			if first, second := mount(data), mount(data); first != int64(len(data)) || second != 0 {
				t.Errorf("the mounts fetched %d and %d bytes", first, second)
			}
		}
	})
}

func TestDirectories(t *testing.T) {
	everywhere(t, func(t *testing.T, s *site) {
		const odd = "odd +%41#?&=é.bin"
		for _, name := range []string{"a.zarr/zarr.json", "a.zarr/c/0/0", "a.zarr/" + odd, "a.zarr2"} {
			s.Put(name, []byte(name))
		}
		store := s.client()
		for _, location := range []string{"a.zarr", "a.zarr/", "a.zarr/c/../"} {
			place := must(store.Locate(t.Context(), s.Root+location))
			want := []source.Entry{{Name: "c", IsDir: true}, {Name: odd}, {Name: "zarr.json"}}
			if got := must(place.Dir.List(t.Context())); place.File != nil || place.Base != "a.zarr" || place.Name() != s.Root+"a.zarr" || !slices.Equal(got, want) {
				t.Errorf("%s is %s and lists %v", location, place.Name(), got)
			}
		}
		dir := must(store.Locate(t.Context(), s.Root+"a.zarr/zarr.json")).Dir
		for _, name := range []string{odd, "c/0/0"} {
			if got := must(source.ReadAll(t.Context(), must(source.Find(t.Context(), dir, name)).File, 100)); string(got) != "a.zarr/"+name {
				t.Errorf("%s holds %q", name, got)
			}
		}
		for _, name := range []string{"c", "c/0/1", ".", "", "../a.zarr2", "/a.zarr2"} {
			if _, err := dir.Open(t.Context(), name); !errors.Is(err, fs.ErrNotExist) {
				t.Errorf("opening %q gave %v", name, err)
			}
		}
		if place, err := source.Find(t.Context(), dir, "c"); err != nil || place.File != nil {
			t.Errorf("finding a directory gave %v", err)
		}
		if _, err := source.Find(t.Context(), dir, "absent"); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("finding an absent name gave %v", err)
		}
		if _, err := store.Locate(t.Context(), s.Root+"a.zar"); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("an absent location gave %v", err)
		}
	})
}

func TestLocalPathsStartNothing(t *testing.T) {
	s := NewClient(Options{}, source.NewLocal(source.LocalOptions{})).(*client)
	s.services = nil
	must(s.Locate(t.Context(), "."))
	must(s.Glob(t.Context(), "*.go"))
	if _, err := s.Locate(t.Context(), "ftp://bucket/key"); !errors.Is(err, fault.ErrUnsupported) {
		t.Errorf("an unknown scheme gave %v", err)
	}
}
