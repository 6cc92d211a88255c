package source

import "context"

// A Prober is a source whose ReadAt fetches far more than a short read asks for.
type Prober interface {
	// Probe fills p from off, and fetches and keeps nothing else. The range lies inside the source.
	Probe(ctx context.Context, p []byte, off int64) error
}

// Probe is Read for a few bytes that nobody is about to read the neighbours of.
func Probe(ctx context.Context, src Source, off, n int64) ([]byte, error) {
	prober, ok := src.(Prober)
	if !ok || n == 0 {
		return Read(ctx, src, off, n)
	}
	if err := CheckRange(src, off, n); err != nil {
		return nil, err
	}
	p := make([]byte, n)
	return p, prober.Probe(ctx, p, off)
}

// An EndPrefetcher is a source that can fetch a little of each end, where ReadAt would fetch much.
type EndPrefetcher interface {
	PrefetchEnds(withHead bool)
}

// PrefetchEnds hints that a footer is about to be read, and with withHead also the first bytes.
func PrefetchEnds(src Source, withHead bool) {
	if p, ok := src.(EndPrefetcher); ok {
		p.PrefetchEnds(withHead)
	}
}
