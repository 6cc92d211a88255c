// Package crc sums the CRC-32 of an archive's members, before or while they are read.
package crc

import (
	"context"
	"hash/crc32"
	"sync"

	"github.com/arrayfs/arrayfs/internal/storage/source"
)

const (
	// MaxRemote is the longest member that is always summed before any of it is
	// served, and maxLocal the longest in a local file.
	MaxRemote = 16 << 20
	maxLocal  = 1 << 30
	// step is how much is summed at a time.
	step = 1 << 20
	// maxCatchUp is how far ahead of the sum a read may be and still carry it on,
	// since the kernel sends the reads of one reader out of order.
	maxCatchUp = 8 << 20
)

// A Sum is that of one member. Within the limits, the first read completes it. Past them it follows
// the reads in order, and the read that reaches the end sums whatever the others have skipped.
// It is safe for concurrent use.
type Sum struct {
	first bool

	mu     sync.Mutex
	summed int64
	value  uint32
}

// NewSum returns an empty sum for member. first lifts the limits.
func NewSum(member source.Source, first bool) *Sum {
	size := member.Size()
	return &Sum{first: first || size <= MaxRemote || size <= maxLocal && !source.TraitsOf(member).Remote}
}

// Advance is called before n bytes of content at off are served. It returns the value once that is done.
func (s *Sum) Advance(ctx context.Context, content source.Source, off, n int64) (value uint32, done bool, err error) {
	end := off + n
	if s.first {
		end = content.Size()
	}
	atEnd := end == content.Size()
	if atEnd {
		s.mu.Lock()
	} else if !s.mu.TryLock() {
		return 0, false, nil // A later read catches up, so none waits for another.
	}
	defer s.mu.Unlock()
	if end > s.summed && (atEnd || off <= s.summed+maxCatchUp) {
		value, err := Update(ctx, s.value, content, s.summed, end)
		if err != nil && atEnd {
			return 0, false, err
		}
		if err == nil {
			s.value, s.summed = value, end
		}
	}
	return s.value, s.summed == content.Size(), nil
}

// Update adds the bytes of src from off to end.
func Update(ctx context.Context, crc uint32, src source.Source, off, end int64) (uint32, error) {
	for ; off < end; off += step {
		err := source.View(ctx, src, off, min(step, end-off), func(b []byte) error {
			crc = crc32.Update(crc, crc32.IEEETable, b)
			return nil
		})
		if err != nil {
			return 0, err
		}
	}
	return crc, nil
}
