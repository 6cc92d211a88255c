package remote

import (
	"testing"

	"github.com/arrayfs/arrayfs/internal/storage/diskcache"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/internal/storage/source/sourcetest"
)

func TestTheEndsAreFetchedAloneAndKept(t *testing.T) {
	s := newWebSite(t)
	s.Put("file", content)
	s.options.Disk = diskcache.New(t.TempDir(), diskcache.DefaultLimit, nil)
	for _, want := range []int64{2, 0} {
		s.options.Runtime = sized(1 << 30)
		file := s.file(t.Context())
		s.Traffic()
		source.PrefetchEnds(file, true)
		sourcetest.Expect(t, file, content, 0, 4096)
		sourcetest.Expect(t, file, content, len(content)-8, 8)
		sourcetest.Expect(t, file, content, len(content)-footerSize, footerSize-8)
		s.options.Close()
		if requests, bytes := s.Traffic(); requests != want || bytes > footerSize+2*pieceSize {
			t.Errorf("%d requests for %d bytes, want %d", requests, bytes, want)
		}
	}
}
