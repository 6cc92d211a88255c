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

// command writes WAV, whose header gives the rate and the channels.
var command = ffmpeg.Command{
	Program: "ffmpeg",
	Threads: 1,
	Input:   []string{"-xerror"},
	Output:  []string{"-map", "0:a:0?", "-map_metadata", "-1", "-bitexact", "-c:a", "pcm_f32le", "-f", "wav", "pipe:1"},
}

// Decode describes the first audio stream of a clip. Only decoding tells how
// many samples there are, so it does, and leaves the first of them in the cache.
// A seek would not be exact to the sample: every process starts at the start.
func Decode(env *formats.Env, clip *ffmpeg.Clip) (*formats.Array, error) {
	src := clip.Source()
	reel := &ffmpeg.Reel{
		Clip: clip, Cache: env.Cache, Owner: cache.NewOwner(), Coding: "audio, through ffmpeg",
		PieceSize: pieceSize, Origin: func(int64) int64 { return 0 }, Plans: plans,
	}
	var channels, rate int64
	damage, err := clip.Run(command, func(p *ffmpeg.Process) (err error) {
		if channels, rate, err = readHeader(p.Out); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		return measure(reel, p.Out)
	})
	switch {
	case err != nil:
		return nil, err
	case damage != nil && strings.Contains(damage.Error(), "does not contain any stream"):
		return nil, source.Unsupportedf(src, "it has neither video nor audio")
	case damage != nil && strings.Contains(damage.Error(), "CRC mismatch"): // ffmpeg skips the page, and all later samples move.
		return nil, damage
	case channels == 0 || reel.Length == 0:
		return nil, cmp.Or(damage, fault.Damagedf("%s: it has no samples", src.Name()))
	}
	data, err := tiles.Plain(reel, dtype.Float32, []int64{reel.Length / 4 / channels, channels})
	if err != nil {
		return nil, err
	}
	array := &formats.Array{Data: data, Attrs: value.Object{}.With("sample_rate", value.Int(rate))}
	if damage != nil {
		array.Warnings = []error{damage}
	}
	return array, nil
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

// measure sets the reel's length.
func measure(reel *ffmpeg.Reel, samples io.Reader) error {
	piece := codec.NewScratch(pieceSize)
	defer piece.Release()
	for reel.Length < maxLength {
		n, err := io.ReadFull(samples, piece.Bytes)
		if n > 0 && reel.Length < reel.Cache.Budget()/4 {
			key := cache.Key{Owner: reel.Owner, Index: reel.Length / pieceSize}
			entry, err := reel.Cache.Bytes(key, n, func(dst []byte) error {
				copy(dst, piece.Bytes)
				return nil
			})
			if err != nil {
				return err
			}
			entry.Release()
		}
		if reel.Length += int64(n); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
	return source.Unsupportedf(reel.Clip.Source(), "its samples are past the limit of %d bytes; cut it into parts", int64(maxLength))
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
