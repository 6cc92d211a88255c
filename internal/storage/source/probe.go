package source

// A Prober is a source whose ReadAt fetches far more than a short read asks for.
type Prober interface {
	// Probe fills p from off, and fetches and keeps nothing else. The range lies inside the source.
	Probe(p []byte, off int64) error
}

// Probe is Read for a few bytes that nobody is about to read the neighbours of.
func Probe(src Source, off, n int64) ([]byte, error) {
	prober, ok := src.(Prober)
	if !ok || n == 0 {
		return Read(src, off, n)
	}
	if err := CheckRange(src, off, n); err != nil {
		return nil, err
	}
	p := make([]byte, n)
	return p, prober.Probe(p, off)
}
