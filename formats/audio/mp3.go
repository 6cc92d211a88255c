// Package audio reads lossy audio as samples x channels of float32, through an
// installed ffmpeg.
package audio

import (
	"bufio"
	"bytes"
	"context"
	"io"

	"github.com/arrayfs/arrayfs/formats"
	"github.com/arrayfs/arrayfs/formats/internal/ffmpeg"
	"github.com/arrayfs/arrayfs/formats/internal/tags"
	"github.com/arrayfs/arrayfs/internal/storage/source"
)

var mp3Extensions = []string{".mp3", ".mp2"}

// MP3 is MPEG audio of layers I to III.
var MP3 = &formats.Format{
	Name:       "mp3",
	Extensions: mp3Extensions,
	Leaf:       true,
	Sniff:      sniffMP3,
	Open:       openMP3,
}

const (
	// maxSearch is how far frames are looked for in other data.
	maxSearch = 1 << 20
	// maxRecordings bounds the processes that a file takes, and maxRuns the memory.
	maxRecordings, maxRuns = 1 << 12, 1 << 20
)

// sniffMP3 takes an ID3 tag or three frames. Less is too little to go by without the name.
func sniffMP3(ctx context.Context, in formats.Input, head []byte) formats.Match {
	if bytes.HasPrefix(head, []byte("ID3")) && tags.Size(head) > 0 {
		return formats.Likely
	}
	head = tags.Head(ctx, in, head, mp3Extensions)
	switch n, _ := countFrames(head, 3); {
	case n == 3:
		return formats.Likely
	case n > 0 || findFrames(head) >= 0:
		return formats.IfNamed
	}
	return formats.No
}

// openMP3 gives ffmpeg the frames alone, since it loses one at each tag.
func openMP3(ctx context.Context, env *formats.Env, in formats.Input) (formats.Dataset, error) {
	recordings, err := findRecordings(ctx, in.File)
	if err != nil {
		return nil, err
	}
	parts := make([]ffmpeg.Part, len(recordings))
	for i, r := range recordings {
		frames := r.runs[0]
		if len(r.runs) > 1 {
			frames = source.Concat(in.File.Name(), r.runs...)
		}
		parts[i] = ffmpeg.Part{Clip: ffmpeg.NewClip(env.Runtime, frames, "mp3"), Cut: r.cut}
	}
	return ffmpeg.Sound(ctx, env, parts...)
}

// A recording is frames that are decoded together. Of files that were joined, each
// that has an encoder's header is one, since that says what to trim at both ends.
type recording struct {
	coding
	runs             []source.Source // with tags between them
	frames, declared int64
	cut              error
}

// findRecordings returns at least one, and stops at damage.
func findRecordings(ctx context.Context, src source.Source) ([]*recording, error) {
	at, err := firstFrame(ctx, src)
	if err != nil {
		return nil, err
	}
	w := &mp3Walk{src: src, reader: bufio.NewReaderSize(nil, 64<<10)}
	for runs := 0; at < src.Size(); runs++ {
		if runs > maxRuns || len(w.found) > maxRecordings {
			return nil, source.Unsupportedf(src, "it is past the limit of %d joined recordings or %d tags; cut it into parts", maxRecordings, maxRuns)
		}
		if at, err = w.run(ctx, at); err != nil {
			return nil, err
		}
	}
	for i, r := range w.found {
		// Encoders differ on whether the header's own frame counts.
		if r.cut == nil && r.frames < r.declared {
			r.cut = source.Damagedf(src, src.Size(), "a header declares %d frames, and %d follow it, so it is cut short", r.declared, r.frames-1)
		}
		if r.cut != nil {
			return w.found[:i+1], nil
		}
	}
	return w.found, nil
}

// firstFrame skips tags, and then what is left of a frame if a recording began inside one.
func firstFrame(ctx context.Context, src source.Source) (int64, error) {
	at, err := tags.Skip(ctx, src, 0)
	if err != nil {
		return 0, err
	}
	if err := source.CheckRange(src, at, 0); err != nil {
		return 0, err
	}
	head, err := source.Read(ctx, src, at, min(src.Size()-at, 3*maxFrameSize))
	if n, _ := countFrames(head, 3); n == 3 || err != nil {
		return at, err
	}
	if head, err = source.Read(ctx, src, at, min(src.Size()-at, maxSearch)); err != nil {
		return 0, err
	}
	if skip := findFrames(head); skip >= 0 {
		return at + int64(skip), nil
	}
	if _, size := parseFrame(head); size > 0 {
		return at, source.CheckRange(src, at, int64(size))
	}
	return 0, source.Unsupportedf(src, "it has no frames of MPEG audio with a stated bit rate; if it is audio, convert it to FLAC or WAV")
}

type mp3Walk struct {
	src    source.Source
	reader *bufio.Reader
	found  []*recording
}

// run adds the frames of one recording that follow each other from start, where
// there is a whole one. It returns where the next frame starts, or the end.
func (w *mp3Walk) run(ctx context.Context, start int64) (next int64, err error) {
	src, at := w.src, start
	w.reader.Reset(io.NewSectionReader(source.ReaderAt(ctx, src), at, src.Size()-at))
	var r *recording
	for {
		data, err := w.reader.Peek(int(min(maxFrameSize, src.Size()-at)))
		if err != nil {
			return 0, err
		}
		c, size := parseFrame(data)
		declared, isHeader := declaredFrames(c, data[:min(size, len(data))])
		if r == nil {
			if n := len(w.found); n == 0 || isHeader || c != w.found[n-1].coding {
				w.found = append(w.found, &recording{coding: c, declared: declared})
			}
			r = w.found[len(w.found)-1]
		} else if size == 0 || size > len(data) || isHeader || c != r.coding {
			r.runs = append(r.runs, source.Section(src, start, at-start))
			return w.resume(ctx, r, at)
		}
		_, _ = w.reader.Discard(size) // They are in the buffer.
		at, r.frames = at+int64(size), r.frames+1
	}
}

// resume looks past the tags at the end of a run. Any other data there is damage
// if frames follow it, as it may have been one of them.
func (w *mp3Walk) resume(ctx context.Context, r *recording, end int64) (int64, error) {
	src := w.src
	at, err := tags.Skip(ctx, src, end)
	if err != nil || at >= src.Size() {
		return at, err
	}
	data, err := source.Read(ctx, src, at, min(src.Size()-at, 3*maxFrameSize))
	if err != nil {
		return 0, err
	}
	c, size := parseFrame(data)
	n, fill := countFrames(data, 2)
	switch {
	case size > len(data) || len(data) < frameHeadSize && data[0] == 0xff:
		r.cut = source.CheckRange(src, at, int64(max(size, frameHeadSize)))
	case n == 2 || fill || n == 1 && c == r.coding:
		return at, nil
	default:
		if data, err = source.Read(ctx, src, at, min(src.Size()-at, maxSearch)); findFrames(data) >= 0 {
			r.cut = source.Damagedf(src, at, "what comes between two frames is neither a frame nor a tag")
		}
	}
	return src.Size(), err
}
