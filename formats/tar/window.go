package tar

import (
	"context"
	"errors"
	"io"

	"github.com/arrayfs/arrayfs/internal/resources/progress"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

const (
	// A window holds from the end of one member and a few headers, up to what
	// stays in a core's cache.
	minWindow, maxWindow = 2 << 10, 128 << 10
	// denseGap is the skip below which copying costs less than another read.
	denseGap = 4 << 10
	// Below these skips, fetching everything costs less than waiting for each header.
	diskGap, networkGap = 128 << 10, 2 << 20
	// fetchAhead is how much is then asked for at a time.
	fetchAhead = 8 << 20
)

// A window reads forward through a source: in long runs where headers lie close
// together, and little more than the headers where they do not.
type window struct {
	src    source.Source
	meter  *progress.Meter
	gap    int64 // the longest skip that is worth fetching across, or -1
	length int   // of the next read

	buf   []byte
	start int64 // of buf in the source
	err   error // why buf is no longer

	fetched, counted int64
}

func newWindow(src source.Source, meter *progress.Meter) *window {
	w := &window{src: src, meter: meter, gap: diskGap, length: minWindow}
	switch traits := source.TraitsOf(src); {
	case traits.Decoded != "":
		w.gap, w.meter = -1, nil // A stream reads ahead and counts by itself.
	case traits.Remote:
		w.gap = networkGap
	}
	if w.meter != nil {
		w.meter.Expect(src.Size())
	}
	return w
}

// failed reports that err is a failure to read stored bytes, as of a disk. Unlike
// damage to a compressed stream it may pass, so no index must record it.
func (w *window) failed(err error) bool {
	return errors.Is(err, w.err) && source.TraitsOf(w.src).Decoded == ""
}

func (w *window) close() { w.count(maxOffset) }

func (w *window) count(off int64) {
	if w.meter != nil {
		off = min(off, w.src.Size())
		w.meter.Add(off - w.counted)
		w.counted = off
	}
}

// at returns n bytes from off, which are valid until the next call. Where there
// are fewer it returns those, with io.EOF or the error that hid the others.
func (w *window) at(ctx context.Context, off int64, n int) ([]byte, error) {
	if off < w.start || off+int64(n) > w.start+int64(len(w.buf)) {
		w.move(ctx, off, n)
	}
	rest := w.buf[off-w.start:]
	if len(rest) < n {
		return rest, w.err
	}
	return rest[:n], nil
}

func (w *window) move(ctx context.Context, off int64, n int) {
	skip := off - (w.start + int64(len(w.buf)))
	if w.length *= 2; skip > denseGap {
		w.length = minWindow
	}
	w.length = min(w.length, maxWindow)
	if off > 0 && w.gap >= 0 && skip <= w.gap && off+fetchAhead > w.fetched {
		w.fetched = max(w.fetched, off)
		n := fetchAhead - w.fetched%fetchAhead // Aligned ranges are cached in fewer files.
		source.Prefetch(w.src, w.fetched, n)
		w.fetched += n
	}
	w.count(off)

	length := max(n, w.length)
	if cap(w.buf) < length {
		w.buf = make([]byte, length)
	}
	got, err := w.src.ReadAt(ctx, w.buf[:length], off)
	if got < n && length > n && !errors.Is(err, io.EOF) {
		// The fault may lie past what is needed.
		got, err = w.src.ReadAt(ctx, w.buf[:n], off)
	}
	w.buf, w.start, w.err = w.buf[:got], off, err
}
