package video

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

// A transport stream (ISO/IEC 13818-1) is packets of 188 bytes. Cameras put 4
// more bytes before each. A packet starts with:
//
//	bits  field
//	8     0x47
//	1     it is known to be damaged
//	1, 1  a unit, such as a frame, starts in it; priority
//	13    PID, the number of its stream; 0 is the table of programs
//	2, 2  scrambling; an adaptation field follows, and a payload does
//	4     the continuity counter, which counts its stream's packets that have a payload
const transportPacket, syncByte = 188, 0x47

// packetSize gives 0 unless head is packets of a transport stream.
func packetSize(head []byte) int {
	for _, lead := range []int{0, 4} {
		at := lead
		for at < len(head) && head[at] == syncByte {
			at += lead + transportPacket
		}
		if at >= len(head) && len(head) >= 3*transportPacket {
			return lead + transportPacket
		}
	}
	return 0
}

func sniffTransport(_ context.Context, _ formats.Input, head []byte) formats.Match {
	switch {
	case packetSize(head) == 0:
		return formats.No
	case bytes.Contains(head, []byte("\x00\x00\x01\xe0")): // A packet of video starts.
		return formats.Likely
	}
	return formats.IfNamed // Plain data can look like that too.
}

// checkPackets finds a transport stream that ends inside a packet.
func checkPackets(ctx context.Context, src source.Source) error {
	head, err := source.Read(ctx, src, 0, min(src.Size(), formats.HeadSize))
	if size := int64(packetSize(head)); size > 0 {
		return source.CheckRange(src, src.Size()/size*size, min(src.Size()%size, 1)*size)
	}
	return err
}

// renumber copies a transport stream, and makes its counters run on where two
// files were joined, which ffmpeg would take for a loss. There a table of
// programs comes, and then each stream starts a unit and counts from 0 or 1.
// Any other jump of a counter stays.
func renumber(dst io.Writer, src io.Reader) error {
	r, w := bufio.NewReaderSize(src, 1<<20), bufio.NewWriterSize(dst, 1<<20)
	head, err := r.Peek(formats.HeadSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	var streams [1 << 13]struct {
		last, shift byte
		tables      int64 // how many had come before its last packet
	}
	packet := make([]byte, max(packetSize(head), transportPacket))
	for tables := int64(0); ; {
		n, err := io.ReadFull(r, packet)
		if p := packet[len(packet)-transportPacket:]; err == nil && p[0] == syncByte {
			pid, counter := int(p[1]&0x1f)<<8|int(p[2]), p[3]&15
			s := &streams[pid]
			if pid == 0 {
				tables++
			}
			if p[1]&0x40 != 0 && s.tables < tables && counter <= 1 {
				s.shift = s.last + 1 - counter
			}
			s.last = (counter + s.shift) & 15
			if p[3] = p[3]&0xf0 | s.last; p[3]&0x10 != 0 {
				s.tables = tables
			}
		}
		_, _ = w.Write(packet[:n]) // Flush reports its error.
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return w.Flush()
		} else if err != nil {
			return err
		}
	}
}
