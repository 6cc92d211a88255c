package ffmpeg

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/sampled"
	"github.com/arrayfs/arrayfs/internal/data/dtype"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/resources/cache"
	"github.com/arrayfs/arrayfs/internal/resources/scratch"
	"github.com/arrayfs/arrayfs/internal/storage/source"
	"github.com/arrayfs/arrayfs/tiles"
)

const (
	soundPiece = 1 << 20
	// maxSoundSize is over a day of stereo at 192 kHz.
	maxSoundSize = 1 << 37
)

// ErrNoAudio marks a clip that has no audio stream.
var ErrNoAudio = errors.New("it has no audio")

// A Part is audio that is decoded on its own, with what its container knows and ffmpeg does not.
type Part struct {
	Clip *Clip
	// Cut is set if the clip is cut short.
	Cut error
	// Input has more options for the decoder, and Filters are applied to its samples.
	Input, Filters []string
	// Checksums has the decoder test those of its frames, which by default it ignores.
	Checksums bool
}

// Sound describes the first audio streams of one or more parts, end to end, as
// samples x channels of float32. Only decoding tells how many samples there are,
// so it does. A seek would not be exact to the sample: every process starts at
// the start of its part.
func Sound(ctx context.Context, env *formats.Env, parts ...Part) (*formats.Array, error) {
	src := parts[0].Clip.src
	if _, err := parts[0].Clip.Version(); err != nil {
		return nil, err
	}
	var whole sound
	var streams []source.Source
	var last decodedPart
	for _, part := range parts {
		next, err := part.decode(ctx, env.Cache.Budget()/4-whole.length)
		if err != nil {
			return nil, err
		}
		if last = next; last.length > 0 {
			if whole.length > 0 && (last.rate != whole.rate || last.channels != whole.channels) {
				return nil, source.Unsupportedf(src, "it joins audio of %d Hz and %d channels to audio of %d Hz and %d channels, which make no one array; split it, or convert it with ffmpeg",
					whole.rate, whole.channels, last.rate, last.channels)
			}
			whole, streams = sound{last.channels, last.rate, whole.length + last.length}, append(streams, last.stream)
		}
		if last.incomplete {
			break
		}
	}
	damage := last.damage
	if whole.length == 0 {
		return nil, cmp.Or(damage, source.Unsupportedf(src, "it has no samples"))
	}
	samples, step := streams[0], 4*whole.channels
	if len(streams) > 1 {
		samples = source.Concat(src.Name(), streams...)
	}
	if last.incomplete {
		damage = fault.Damagedf("%w; only the first %d samples can be read", damage, whole.length/step)
		samples = EndingIn(samples, damage, step)
	}
	data, err := tiles.Plain(samples, dtype.Float32, []int64{samples.Size() / step, whole.channels})
	if err != nil {
		return nil, err
	}
	array := &formats.Array{Data: sampled.At(data, whole.rate)}
	if damage != nil {
		array.Warnings = []error{damage}
	}
	return array, nil
}

type decodedPart struct {
	sound
	stream *Stream
	// damage is what decoding met, and incomplete is set if samples are missing after these.
	damage     error
	incomplete bool
}

// decode makes one pass over the part, and offers the cache its first keep bytes.
func (p Part) decode(ctx context.Context, keep int64) (d decodedPart, err error) {
	// The header of WAV gives the rate and the channels. Timestamps that jump back would stop the writer.
	filters := strings.Join(append(slices.Clone(p.Filters), "asetpts=N/SR/TB"), ",")
	output := []string{"-af", filters, "-map", "0:a:0?", "-map_metadata", "-1", "-bitexact", "-c:a", "pcm_f32le", "-f", "wav", "pipe:1"}
	lenient := Command{Program: "ffmpeg", Threads: 1, Input: p.Input, Output: output}
	command := lenient
	command.Input = append([]string{"-xerror"}, p.Input...) // Else ffmpeg skips a damaged packet, and all later samples move.
	if p.Checksums {
		command.Input = append(command.Input, "-err_detect:a", "crccheck+explode")
	}
	d.stream = &Stream{
		Clip: p.Clip, Owner: cache.NewOwner(), Coding: "audio, through ffmpeg",
		PieceSize: soundPiece, Origin: func(int64) int64 { return 0 },
		Plans: func(first int64) []Plan { return []Plan{{Command: command, Read: soundFrom(first)}} },
	}
	var report Report
	d.sound, report, err = p.Clip.measure(ctx, command, func(i int64, piece []byte) error {
		if i*soundPiece >= keep {
			return nil
		}
		return d.stream.Keep(ctx, i, piece)
	})
	switch {
	case err != nil:
		return d, err
	case report.Damage != nil && strings.Contains(report.Damage.Error(), "does not contain any stream"):
		return d, cmp.Or(p.Cut, source.Unsupportedf(p.Clip.src, "%w, and no video that arrayfs reads; convert it to MP4 or MKV", ErrNoAudio))
	case report.Damage != nil && strings.Contains(report.Damage.Error(), "CRC mismatch!"): // ffmpeg skips an Ogg page in any case.
		return d, report.Damage
	}
	d.stream.Length, d.damage = d.length, cmp.Or(p.Cut, report.Damage)
	d.incomplete = p.Cut != nil || report.Lost || d.length == 0 && d.damage != nil
	if report.Stopped && !d.incomplete {
		// No samples follow if what stopped ffmpeg is a tag that it does not know.
		var whole sound
		whole, report, err = p.Clip.measure(ctx, lenient, func(int64, []byte) error { return nil })
		d.incomplete = report.Stopped || report.Lost || whole != d.sound
	}
	return d, err
}

// A sound is what one pass gave. Its length is in bytes.
type sound struct{ channels, rate, length int64 }

func (c *Clip) measure(ctx context.Context, command Command, keep func(i int64, piece []byte) error) (s sound, _ Report, _ error) {
	report, err := c.Run(ctx, command, func(p *Process) (err error) {
		piece := scratch.New(soundPiece)
		defer piece.Release()
		for s.channels, s.rate, err = readWAVHeader(p.Out); err == nil; {
			if s.length >= maxSoundSize {
				return source.Unsupportedf(c.src, "its samples are past the limit of %d bytes; cut it into parts", int64(maxSoundSize))
			}
			var n int
			if n, err = io.ReadFull(p.Out, piece.Bytes); n > 0 {
				err = cmp.Or(keep(s.length/soundPiece, piece.Bytes[:n]), err)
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

// readWAVHeader reads ffmpeg's WAV header: 12 bytes, then chunks up to "data".
func readWAVHeader(r io.Reader) (channels, rate int64, err error) {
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

func soundFrom(first int64) ReadPiece {
	return func(p *Process, i int64, dst []byte) error {
		if i == first {
			if _, _, err := readWAVHeader(p.Out); err != nil {
				return err
			}
			if _, err := io.CopyN(io.Discard, p.Out, first*soundPiece); err != nil {
				return err
			}
		}
		_, err := io.ReadFull(p.Out, dst)
		return err
	}
}
