package stream

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"strings"

	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/storage/index"
)

// A stream's index has four sections, little-endian:
//
//	summary  the content's length (8), how much of it is whole (8), and, for a
//	         damaged stream, the text that says why
//	points   for each: offset in the content (8), bit in the stream (8), the
//	         length of its state (8)
//	states   those of the points, end to end; see each framing
//	sums     the CRC-32C of each block of content (4)
const (
	summarySize = 16
	pointSize   = 24
	// minIndexed is the content below which a pass costs less than a file.
	minIndexed = 1 << 20
)

// Version 1 has the same layout, but may have taken a failed request for damage.
var indexKind = index.Kind{Name: "stream", Version: 2, Keeps: func(summary []byte) bool { return len(summary) == summarySize }}

var errNoIndex = errors.New("no index is saved")

// load takes the table from a saved index, if there is a sound one.
func (s *stream) load(ctx context.Context) {
	if s.pool.options.Indexes == nil || s.declared >= 0 && s.declared < minIndexed {
		return
	}
	_ = fault.Guard(func() error {
		sections, err := s.pool.options.Indexes.Load(ctx, s, indexKind, func(context.Context) ([][]byte, error) { return nil, errNoIndex })
		if err != nil {
			return err
		}
		if t, end, ok := parseIndex(s.Name(), sections); ok && (s.declared < 0 || s.declared == end.content) {
			s.pool.mu.Lock()
			defer s.pool.mu.Unlock()
			s.table = t
			s.end.Store(end)
		}
		return nil
	})
}

// save writes the index of a finished pass, and then uses the saved copy of the
// states, which takes them off the heap.
func (s *stream) save(ctx context.Context) {
	end := s.end.Load()
	if s.pool.options.Indexes == nil || end.content < minIndexed || errors.Is(end.err, fault.ErrUnsupported) {
		return
	}
	s.pool.mu.Lock()
	t := s.table
	s.pool.mu.Unlock()
	_, err := s.pool.options.Indexes.Load(ctx, s, indexKind, func(context.Context) ([][]byte, error) { return formatIndex(s.Name(), t, end), nil })
	if err == nil {
		s.load(ctx)
	} else {
		s.pool.options.Log.Warn(err)
	}
}

func formatIndex(name string, t table, end *ending) [][]byte {
	summary, _ := binary.Append(nil, binary.LittleEndian, []int64{end.content, end.whole})
	if end.err != nil {
		summary = append(summary, strings.TrimPrefix(end.err.Error(), name+": ")...)
	}
	var points []byte
	var states [][]byte
	for _, p := range t.points {
		points, _ = binary.Append(points, binary.LittleEndian, []int64{p.out, p.bit, int64(len(p.state))})
		states = append(states, p.state)
	}
	sums, _ := binary.Append(nil, binary.LittleEndian, t.sums)
	return [][]byte{summary, points, bytes.Join(states, nil), sums}
}

func parseIndex(name string, sections [][]byte) (t table, end *ending, ok bool) {
	if len(sections) != 4 || len(sections[0]) < summarySize {
		return t, nil, false
	}
	summary, points, states, sums := sections[0], sections[1], sections[2], sections[3]
	number := func(b []byte, i int) int64 { return int64(binary.LittleEndian.Uint64(b[8*i:])) }
	end = &ending{content: number(summary, 0), whole: number(summary, 1)}
	if why := summary[summarySize:]; len(why) > 0 {
		end.err = fault.Damagedf("%s: %s", name, why)
	}
	t.sums = make([]uint32, len(sums)/4)
	if end.whole < 0 || end.whole > end.content || end.whole < end.content && end.err == nil ||
		(end.content+blockSize-1)/blockSize != int64(len(t.sums)) {
		return t, nil, false
	}
	_, _ = binary.Decode(sums, binary.LittleEndian, t.sums)
	for last := (point{}); len(points) >= pointSize; points = points[pointSize:] {
		p, n := point{out: number(points, 0), bit: number(points, 1)}, number(points, 2)
		if p.out <= last.out || p.bit <= last.bit || n < 0 || n > int64(len(states)) {
			return t, nil, false
		}
		p.state, states = states[:n:n], states[n:]
		t.points, last = append(t.points, p), p
	}
	return t, end, true
}
