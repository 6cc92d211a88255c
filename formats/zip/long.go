package zip

import (
	"context"
	"sync/atomic"

	"github.com/arrayfs/arrayfs/formats/internal/crc"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// A longMember is one that is not decoded in one piece.
type longMember struct {
	content source.Source
	sum     *crc.Sum
	sound   atomic.Bool // its CRC-32 has been found right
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
	long, _ := m.archive.long.LoadOrStore(m.Number, &longMember{content: content, sum: crc.NewSum(content, m.archive.env.CheckFirst)})
	return long.(*longMember), nil
}

func (m *member) lendLong(ctx context.Context, loan *source.Loan, off, n int64) error {
	long, err := m.openLong(ctx)
	if err != nil {
		return err
	}
	if hasCRC(m.Entry()) && !long.sound.Load() {
		value, done, err := long.sum.Advance(ctx, long.content, off, n)
		if done {
			err = checkCRC(m, m.Entry(), value)
			long.sound.Store(err == nil)
		}
		if err != nil {
			return err
		}
	}
	return loan.Borrow(ctx, long.content, off, n)
}
