package ffmpeg

import (
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"strings"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/internal/cache"
	"github.com/arrayfs/arrayfs/internal/dtype"
	"github.com/arrayfs/arrayfs/internal/fault"
	"github.com/arrayfs/arrayfs/internal/scratch"
	"github.com/arrayfs/arrayfs/internal/source"
	"github.com/arrayfs/arrayfs/internal/value"
	"github.com/arrayfs/arrayfs/tiles"
)

const (
	soundPiece = 1 << 20
	// maxSoundSize is over a day of stereo at 192 kHz.
	maxSoundSize = 1 << 37
)

// SoundOptions are what a container knows that ffmpeg does not.
type SoundOptions struct {
	// Cut is set if the clip is cut short.
	Cut error
	// Input has more options for the decoder, and Filters are applied to its samples.
	Input, Filters []string
}

// Sound describes the clip's first audio stream as samples x channels of float32.
// Only decoding tells how many samples there are, so it does. A seek would not
// be exact to the sample: every process starts at the start.
func (c *Clip) Sound(env *formats.Env, o SoundOptions) (*formats.Array, error) {
	// The header of WAV gives the rate and the channels.
	output := []string{"-map", "0:a:0?", "-map_metadata", "-1", "-bitexact", "-c:a", "pcm_f32le", "-f", "wav", "pipe:1"}
	if len(o.Filters) > 0 {
		output = append([]string{"-af", strings.Join(o.Filters, ",")}, output...)
	}
	lenient := Command{Program: "ffmpeg", Threads: 1, Input: o.Input, Output: output}
	command := lenient
	command.Input = append([]string{"-xerror"}, o.Input...) // Else ffmpeg skips a damaged packet, and all later samples move.
	src, cut := c.src, o.Cut
	reel := &Reel{
		Clip: c, Cache: env.Cache, Owner: cache.NewOwner(), Coding: "audio, through ffmpeg",
		PieceSize: soundPiece, Origin: func(int64) int64 { return 0 },
		Plans: func(first int64) []Plan { return []Plan{{Command: command, Read: soundFrom(first)}} },
	}
	s, report, err := c.measure(command, reel.Keep)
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
	if cut != nil || report.Lost || report.Stopped && !c.endsWith(lenient, s) {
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

// endsWith reports that no samples follow s, as when what stopped ffmpeg is a tag that it does not know.
func (c *Clip) endsWith(lenient Command, s sound) bool {
	whole, report, err := c.measure(lenient, func(int64, []byte) error { return nil })
	return err == nil && !report.Stopped && !report.Lost && whole == s
}

// A sound is what one pass gave. Its length is in bytes.
type sound struct{ channels, rate, length int64 }

func (c *Clip) measure(command Command, keep func(i int64, piece []byte) error) (s sound, _ Report, _ error) {
	report, err := c.Run(command, func(p *Process) (err error) {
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
