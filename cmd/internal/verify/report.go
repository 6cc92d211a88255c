package verify

import (
	"errors"
	"io/fs"
	"slices"
	"sync"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/names/natural"
)

// A Report is what one run found. Its JSON keys are part of `arrayfs verify --json`.
type Report struct {
	// Files counts what was read outside samples and arrays, such as a mirrored file.
	Files   int64 `json:"files"`
	Samples int64 `json:"samples"`
	// Chunks leaves out those that a format knows to be absent.
	Chunks int64 `json:"chunks"`
	// Frames counts those of arrays that have no chunks.
	Frames int64 `json:"frames"`
	// Bytes is what was read without an error, after decoding.
	Bytes int64 `json:"bytes"`
	// Findings are in natural order of their paths.
	Findings []Finding `json:"findings"`
}

// A Finding is one thing that cannot be read.
type Finding struct {
	// Path is in the tree. For damage that opening found, it is the dataset's directory.
	Path    string `json:"path"`
	Kind    Kind   `json:"kind"`
	Message string `json:"message"`
}

// A Kind says whose fault a Finding is.
type Kind string

const (
	// Damaged bytes break their format's rules, or are cut short.
	Damaged Kind = "damaged"
	// Unsupported input may be sound, but arrayfs cannot tell.
	Unsupported Kind = "unsupported"
	// Failed is any other error, such as a server's or a disk's.
	Failed Kind = "failed"
)

// FindingOf describes an error at a path.
func FindingOf(path string, err error) Finding {
	kind := Failed
	switch {
	case errors.Is(err, fault.ErrDamaged):
		kind = Damaged
	case errors.Is(err, fault.ErrUnsupported), errors.Is(err, fs.ErrNotExist):
		kind = Unsupported
	}
	return Finding{path, kind, err.Error()}
}

// Count returns how many findings are of a kind.
func (r Report) Count(kind Kind) (n int) {
	for _, f := range r.Findings {
		if f.Kind == kind {
			n++
		}
	}
	return n
}

// findings gathers from all workers.
type findings struct {
	mu   sync.Mutex
	list []Finding
}

// add notes err unless it is nil, and reports whether it did.
func (f *findings) add(path string, err error) bool {
	if err == nil {
		return false
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.list = append(f.list, FindingOf(path, err))
	return true
}

func (f *findings) sorted() []Finding {
	list := append([]Finding{}, f.list...)
	slices.SortStableFunc(list, func(a, b Finding) int { return natural.Compare(a.Path, b.Path) })
	return slices.Compact(list)
}
