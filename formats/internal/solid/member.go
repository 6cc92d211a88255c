package solid

import (
	"context"

	"github.com/arrayfs/arrayfs/formats/internal/crc"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/members"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// A member reads nothing until its bytes are asked for.
type member struct {
	members.File
	reader *Reader
}

func (m *member) Traits() source.Traits {
	traits := m.File.Traits()
	if m.Entry().Method&Compressed != 0 {
		traits.Decoded = "compressed member"
	}
	return traits
}

func (m *member) ReadAt(ctx context.Context, p []byte, off int64) (int, error) {
	return source.ReadLent(ctx, m, p, off)
}

func (m *member) content() (source.Source, error) {
	if m.Entry().Method&Encrypted != 0 {
		return nil, source.Unsupportedf(m, "it is encrypted; extract it with its password")
	}
	return m.reader.content(m.Entry(), m.Table.Extra(m.Number))
}

func (m *member) Prefetch(off, n int64) {
	if content, err := m.content(); err == nil {
		source.Prefetch(content, off, n)
	}
}

func (m *member) Lend(ctx context.Context, loan *source.Loan, off, n int64) error {
	content, err := m.content()
	if err == nil && m.Entry().Method&HasCRC != 0 && !m.reader.sound[m.Number].Load() {
		err = m.check(ctx, content, off, n)
	}
	if err != nil {
		return err
	}
	return loan.Borrow(ctx, content, off, n)
}

// check compares the CRC-32, as far as a read of a range must.
func (m *member) check(ctx context.Context, content source.Source, off, n int64) error {
	sum := crc.NewSum(m, m.reader.env.CheckFirst)
	if m.Size() > crc.MaxRemote {
		shared, _ := m.reader.sums.LoadOrStore(m.Number, sum)
		sum = shared.(*crc.Sum)
	}
	value, done, err := sum.Advance(ctx, content, off, n)
	if err != nil || !done {
		return err
	}
	if value != m.Entry().Check {
		return fault.Damagedf("%s: it fails its CRC-32; fetch or copy the archive again", m.Name())
	}
	m.reader.sound[m.Number].Store(true)
	return nil
}
