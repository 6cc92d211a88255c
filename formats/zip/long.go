package zip

import (
	"context"
	"hash/crc32"
	"sync"
	"sync/atomic"

	"github.com/arrayfs/arrayfs/internal/storage/source"
)

const (
	// crcStep is how much is summed at a time.
	crcStep = 1 << 20
	// maxCatchUp is how far ahead of the sum a read may be and still carry it on,
	// since the kernel sends the reads of one reader out of order.
	maxCatchUp = 8 << 20
)

// A longMember is checked by its first read, if it is local and no longer than
// maxLocal, or under Env.CheckFirst. Any other is summed as it is read in order, and
// checked by the read that reaches its end, which sums whatever the others have skipped.
type longMember struct {
	content    source.Source
	checkFirst bool
	sound      atomic.Bool // its CRC-32 has been found right

	mu     sync.Mutex
	summed int64
	crc    uint32
}

func (m *member) openLong(ctx context.Context) (*longMember, error) {
	if long, ok := m.archive.long.Load(m.Number); ok {
		return long.(*longMember), nil
	}
	e := m.Entry()
	if err := checkMethod(m, e); err != nil {
		return nil, err
	}
	content, err := m.data(ctx)
	if err == nil && e.Method != methodStored {
		content, err = m.archive.env.Streams.Open(content, codecs[e.Method], e.Size)
	}
	if err != nil {
		return nil, err
	}
	checkFirst := m.archive.env.CheckFirst || e.Size <= maxLocal && !source.TraitsOf(content).Remote
	long, _ := m.archive.long.LoadOrStore(m.Number, &longMember{content: content, checkFirst: checkFirst})
	return long.(*longMember), nil
}

func (m *member) lendLong(ctx context.Context, loan *source.Loan, off, n int64) error {
	long, err := m.openLong(ctx)
	if err != nil {
		return err
	}
	if hasCRC(m.Entry()) && !long.sound.Load() {
		end := off + n
		if long.checkFirst {
			end = m.Size()
		}
		if err := long.sum(ctx, m, off, end); err != nil {
			return err
		}
	}
	return loan.Borrow(ctx, long.content, off, n)
}

func (l *longMember) sum(ctx context.Context, m *member, off, end int64) error {
	atEnd := end == m.Size()
	if atEnd {
		l.mu.Lock()
	} else if !l.mu.TryLock() {
		return nil // A later read catches up, so none waits for another.
	}
	defer l.mu.Unlock()
	if end > l.summed && (atEnd || off <= l.summed+maxCatchUp) {
		crc, err := updateCRC(ctx, l.crc, l.content, l.summed, end)
		if err != nil && atEnd {
			return err
		}
		if err == nil {
			l.crc, l.summed = crc, end
		}
	}
	if l.summed == m.Size() {
		err := checkCRC(m, m.Entry(), l.crc)
		l.sound.Store(err == nil)
		return err
	}
	return nil
}

// updateCRC adds the bytes of src from off to end.
func updateCRC(ctx context.Context, crc uint32, src source.Source, off, end int64) (uint32, error) {
	for ; off < end; off += crcStep {
		err := source.View(ctx, src, off, min(crcStep, end-off), func(b []byte) error {
			crc = crc32.Update(crc, crc32.IEEETable, b)
			return nil
		})
		if err != nil {
			return 0, err
		}
	}
	return crc, nil
}
