// Package audio reads lossy audio as samples x channels of float32, through an
// installed ffmpeg.
package audio

import (
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"strings"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/ffmpeg"
	"github.com/arrayfs/arrayfs/internal/cache"
	"github.com/arrayfs/arrayfs/internal/codec"
	"github.com/arrayfs/arrayfs/internal/dtype"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/source"
	"github.com/arrayfs/arrayfs/internal/value"
	"github.com/arrayfs/arrayfs/tiles"
)

const (
	pieceSize = 1 << 20
	// maxLength is over a day of stereo at 192 kHz.
	maxLength = 1 << 37
)

// command writes WAV, whose header gives the rate and the channels. Without
// -xerror ffmpeg skips a damaged packet, and all later samples move.
var command = ffmpeg.Command{
	Program: "ffmpeg",
	Threads: 1,
	Input:   []string{"-xerror"},
	Output:  []string{"-map", "0:a:0?", "-map_metadata", "-1", "-bitexact", "-c:a", "pcm_f32le", "-f", "wav", "pipe:1"},
}

// Decode describes the first audio stream of a clip. Only decoding tells how
// many samples there are, so it does, and leaves the first of them in the cache.
// A seek would not be exact to the sample: every process starts at the start.
// cut is nil unless the container shows that the clip is cut short.
func Decode(env *formats.Env, clip *ffmpeg.Clip, cut error) (*formats.Array, error) {
	src := clip.Source()
	reel := &ffmpeg.Reel{
		Clip: clip, Cache: env.Cache, Owner: cache.NewOwner(), Coding: "audio, through ffmpeg",
		PieceSize: pieceSize, Origin: func(int64) int64 { return 0 }, Plans: plans,
	}
	s, report, err := measure(clip, command, reel.Keep)
	damage := cmp.Or(cut, report.Damage)
	switch {
	case err != nil:
		return nil, err
	case report.Damage != nil && strings.Contains(report.Damage.Error(), "does not contain any stream"):
		return nil, source.Unsupportedf(src, "it has no audio, and no video that arrayfs reads; convert it to MP4 or MKV")
	case report.Damage != nil && strings.Contains(report.Damage.Error(), "CRC mismatch"): // ffmpeg skips the page in any case.
		return nil, report.Damage
	case s.channels == 0 || s.length == 0:
		return nil, cmp.Or(damage, fault.Damagedf("%s: it has no samples", src.Name()))
	}
	reel.Length = s.length
	samples, step := source.Source(reel), 4*s.channels
	if cut != nil || report.Lost || report.Stopped && !stopsAtEnd(clip, s) {
		damage = fault.Damagedf("%w; only the first %d samples can be read", damage, s.length/step)
		samples = reel.EndingIn(damage, step)
	}
	data, err := tiles.Plain(samples, dtype.Float32, []int64{samples.Size() / step, s.channels})
	if err != nil {
		return nil, err
	}
	array := &formats.Array{Data: data, Attrs: value.Object{}.With("sample_rate", value.Int(s.rate))}
	if damage != nil {
		array.Warnings = []error{damage}
	}
	return array, nil
}

// stopsAtEnd reports that no samples follow what stopped ffmpeg, as with a tag that it does not know.
func stopsAtEnd(clip *ffmpeg.Clip, s sound) bool {
	lenient := command
	lenient.Input = nil
	whole, report, err := measure(clip, lenient, func(int64, []byte) error { return nil })
	return err == nil && !report.Stopped && !report.Lost && whole == s
}

// A sound is what one pass gave. Its length is in bytes.
type sound struct{ channels, rate, length int64 }

func measure(clip *ffmpeg.Clip, command ffmpeg.Command, keep func(i int64, piece []byte) error) (s sound, _ ffmpeg.Report, _ error) {
	report, err := clip.Run(command, func(p *ffmpeg.Process) (err error) {
		piece := codec.NewScratch(pieceSize)
		defer piece.Release()
		for s.channels, s.rate, err = readHeader(p.Out); err == nil; {
			if s.length >= maxLength {
				return source.Unsupportedf(clip.Source(), "its samples are past the limit of %d bytes; cut it into parts", int64(maxLength))
			}
			var n int
			if n, err = io.ReadFull(p.Out, piece.Bytes); n > 0 {
				err = cmp.Or(keep(s.length/pieceSize, piece.Bytes[:n]), err)
				s.length += int64(n)
			}
		}
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return nil
		}
		return err
	})
	return s, report, err
}

// readHeader reads ffmpeg's WAV header: 12 bytes, then chunks up to "data".
func readHeader(r io.Reader) (channels, rate int64, err error) {
	le := binary.LittleEndian
	var chunk [64]byte
	if _, err := io.ReadFull(r, chunk[:12]); err != nil {
		return 0, 0, err
	}
	for {
		if _, err := io.ReadFull(r, chunk[:8]); err != nil || string(chunk[:4]) == "data" {
			return channels, rate, err
		}
		size := le.Uint32(chunk[4:])
		if size > uint32(len(chunk)-8) {
			return 0, 0, errors.New("it wrote an unexpected WAV header")
		}
		if _, err := io.ReadFull(r, chunk[8:8+size]); err != nil {
			return 0, 0, err
		}
		if string(chunk[:4]) == "fmt " {
			channels, rate = int64(le.Uint16(chunk[10:])), int64(le.Uint32(chunk[12:]))
		}
	}
}

func plans(first int64) []ffmpeg.Plan {
	read := func(p *ffmpeg.Process, i int64, dst []byte) error {
		if i == first {
			if _, _, err := readHeader(p.Out); err != nil {
				return err
			}
			if _, err := io.CopyN(io.Discard, p.Out, first*pieceSize); err != nil {
				return err
			}
		}
		_, err := io.ReadFull(p.Out, dst)
		return err
	}
	return []ffmpeg.Plan{{Command: command, Read: read}}
}
